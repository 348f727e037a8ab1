/* Obstacles that a belt has taken out of the picture. The head reaches there, but the camera does not see it.
 *
 *     ----------+
 *      picture  |   (!)::::::::|     An obstacle has come at least as far as the belt was seen to run since.
 *     ----------+              |     It may be anywhere from there to the end of the head's reach.
 */
#ifndef OUTLET_H
#define OUTLET_H

#include "box.h"
#include "machine.h"

#define OUTLET_LANES 16 /* strips across the belt; each remembers its last obstacle */

typedef struct {
    bool is_barred;
    box area;
    int32_t edge_x;    /* where the obstacle left the picture */
    int32_t direction; /* of the belt along X, at that time */
} outlet_lane;

typedef struct {
    outlet_lane lanes[OUTLET_LANES];
} outlet;

/* Remembers an obstacle that has left. It has come at least as far as `position`. */
void outlet_note_obstacle(outlet *self, vector position, int32_t belt_speed);

/* The belt was seen to run this far along X. */
void outlet_advance(outlet *self, int32_t travel);

bool outlet_is_empty(const outlet *self);

#endif
