/* What the scenes have told of a belt along X: that there is one, how much of it is in view, and what has left it. */
#ifndef CONVEYOR_H
#define CONVEYOR_H

#include "outlet.h"

#define SLOWEST_BELT FINE_SPEED(1) /* less is the noise of a still tray */

#define WATCHED_OBSTACLES 16 /* with more in view, the oldest tracks come first */

typedef struct {
    vector position;
    uint32_t exposed_ms;
    uint16_t track_id;
} rider;

typedef struct {
    int32_t lowest, highest; /* with their signs, so zero lies between them */
} speed_range;

typedef struct {
    int32_t travel;        /* seen since it last stood */
    speed_range speeds;    /* that it has had */
    bool is_proven;        /* the camera says so, or it has run further than noise or a nudged tray would */
    int32_t low_x, high_x; /* the stretch of the tray in which parts have been seen */
    int32_t speed;         /* by the last scene, which had these obstacles */
    rider obstacles[WATCHED_OBSTACLES];
    int32_t obstacle_count;
    outlet beyond;
} conveyor;

void conveyor_init(conveyor *self);

/* By the newest scene. Zero if the surface stands, or runs along Y. */
int32_t conveyor_speed(const be_receiver *table);

/* After each packet. `step_ms` have surely passed since the scene before, with no scene missed. */
void conveyor_take_scene(conveyor *self, const be_receiver *table, int32_t step_ms);

/* After a restart of the camera or a long silence, the next scene's tracks are others. */
void conveyor_lose_tracks(conveyor *self);

/* Whether x is within `room` of where a belt of that speed comes into view. While it stands, that is either end. */
bool conveyor_is_near_inlet(const conveyor *self, int32_t x, int32_t speed, int32_t room);

#endif
