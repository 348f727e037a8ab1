/* One part's way from the tray to its bin. */
#ifndef PICK_H
#define PICK_H

#include "bins.h"
#include "claims.h"
#include "gantry.h"
#include "route.h"

typedef enum {
    PICK_IDLE,
    PICK_WITHDRAW, /* up, with nothing */
    PICK_APPROACH,
    PICK_DESCEND,
    PICK_GRIP, /* from here on, only a fault or an obstacle keeps the part from its bin */
    PICK_LIFT,
    PICK_LEAVE, /* along Y alone, to get round an obstacle */
    PICK_CARRY,
    PICK_RELEASE,
    PICK_LET_FALL /* back where it lay, since every way is barred */
} pick_stage;

typedef struct {
    gantry *head;
    const view *seen;
    const bin_table *bins;

    pick_stage stage;
    uint32_t stage_began_ms;
    claim *target;         /* NULL when idle or withdrawing */
    uint32_t set_out_ms;   /* before this, the gantry was busy with another part, and may have hidden this one */
    uint32_t mentioned_ms; /* the newest frame that had the target's track, seen or hidden */
    bool blocked;          /* that frame showed it in full, and not pickable */
    int32_t grip_height, turn, load;
    uint32_t spent_ms; /* when the scene was exposed on which the head last went down */

    route way;        /* of the approach, and then to the bin */
    bool y_waits;     /* so that the bridge hides the target as late as it can */
    bool near;        /* the gantry itself may hide the target, from near_ms on */
    uint32_t near_ms;

    bool keeps_pace; /* the idle head runs along X with the belt, as it flees */

    bool knows_way_back; /* the empty head has come over a tray from came_from, and has not been moved since */
    bool came_round_corner;
    vector came_from;
} pick;

void pick_begin(pick *self, claim *target, const be_part *part);
void pick_take_scene(pick *self);
void pick_continue(pick *self);

/* After a pick was given up, the idle head goes back as it came: the gantry may hide an obstacle beside it, which
 * a camera that has started afresh knows nothing of. True until it is off the tray. */
bool pick_go_back(pick *self);

/* Sends an idle head to wait beside the tray. False if it must stay where it is for now. */
bool pick_park(pick *self);

/* Brakes and raises the head, unless it already holds the part. */
void pick_withdraw(pick *self);

/* After a fault, when nothing can move. */
void pick_abandon(pick *self);

#endif
