/* The receiver's table of parts, as the sorter may use it: how old it is, and where the belt has taken things. */
#ifndef VIEW_H
#define VIEW_H

#include "conveyor.h"

typedef struct {
    vector position;
    uint32_t at_ms;
} spot;

typedef struct {
    const be_receiver *table;
    vector belt; /* its speed; zero for a still tray */
    bool live;   /* a scene in the machine's frame has come lately */

    uint32_t arrived_ms, exposed_ms; /* of the newest scene */
    int32_t interval_ms;             /* between scenes, when none is lost; 0 until it is known */
    int32_t absence_ms;              /* a longer gap means that scenes were missed; 0 until it is known */
    bool finished;                   /* the newest packet was the last of its scene */
    uint32_t finished_ms;            /* when the newest scene was exposed whose last packet came */
    bool belt_has_run;               /* view_is_moving has been true */
    bool in_doubt;                   /* just before doubt_ms, the belt changed its speed or scenes were missed */
    uint32_t doubt_ms;
    conveyor along_x;
} view;

void view_init(view *self, const be_receiver *table);
void view_take_scene(view *self, bool finished, uint32_t now_ms);
void view_expire(view *self, uint32_t now_ms);

/* By the last scene with a pickable part, whose speed is sure enough to reach for one. */
bool view_is_moving(const view *self);

/* Likewise, but a part that is not pickable may tell of it too. */
bool view_shows_motion(const view *self);

/* Whether it runs or stands. The camera remembers this through a restart of either side. */
bool view_is_of_belt(const view *self);

/* Whether scenes are coming at their usual rate, and the newest gives no reason to pause. Otherwise the
 * machine would not hear of a hand, and the head neither sets out nor goes down. */
bool view_is_current(const view *self, uint32_t now_ms);

/* Whether the table holds every part that is in view. On a tray, the one that is lacking may be an obstacle. */
bool view_is_whole(const view *self);

/* As both of those, but in any frame: a hand or a hidden obstacle would be known. */
bool view_is_open(const view *self, uint32_t now_ms);

/* Whether the newest packet is of a later scene than the one that was exposed then. */
bool view_is_after(const view *self, uint32_t exposed_ms);

/* Whether this record is from an earlier scene than the newest finished one. */
bool view_is_left_over(const view *self, const be_part *part);

bool view_has_doubt_since(const view *self, uint32_t exposed_ms);

bool view_has_hidden_part(const view *self);

/* Whether a pick may start on this record; or, with some grace, go on. */
bool view_is_fresh(const view *self, uint32_t exposed_ms, uint32_t now_ms, uint32_t grace_ms);

spot spot_of(const be_part *part);
vector view_predict(const view *self, spot seen, uint32_t at_ms);

/* Whether the two are one place on the belt, as far as a gripper can tell. */
bool view_same_place(const view *self, spot a, spot b);

#endif
