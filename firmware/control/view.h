/* The receiver's table of parts, as the sorter may use it: how old it is, and where the belt has taken things. */
#ifndef VIEW_H
#define VIEW_H

#include "machine.h"

typedef struct {
    vector position;
    uint32_t at_ms;
} spot;

typedef struct {
    const be_receiver *table;
    vector belt; /* its speed; zero for a still tray */
    bool live;   /* a scene in the machine's frame has come lately */
} view;

void view_take_scene(view *self);
void view_expire(view *self, uint32_t now_ms);

bool view_is_moving(const view *self);

/* Whether a pick may start on this record; or, with some grace, go on. */
bool view_is_fresh(const view *self, uint32_t exposed_ms, uint32_t now_ms, uint32_t grace_ms);

spot spot_of(const be_part *part);
vector view_predict(const view *self, spot seen, uint32_t at_ms);

/* Whether the two are one place on the belt, as far as a gripper can tell. */
bool view_same_place(const view *self, spot a, spot b);

#endif
