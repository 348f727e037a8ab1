/* Finds the home switches: Z first, so that the head is clear, then X and Y, one after the other.
 * The turning axis has none, as it only ever turns a part by a difference. */
#ifndef HOMING_H
#define HOMING_H

#include "box.h"
#include "gantry.h"

typedef enum {
    HOMING_WAIT,
    HOMING_ZERO,
    HOMING_SEEK,
    HOMING_BRAKE,
    HOMING_LEAVE,
    HOMING_DATUM,
    HOMING_CLEAR,
    HOMING_DONE
} homing_stage;

typedef struct {
    homing_stage stages[AXIS_TURN];
    bool was_open[AXIS_TURN]; /* its switch: one with a broken wire reads as pressed all the time */
    bool y_first;
    box start; /* where the head may have been: one point if it was homed, or else anywhere */
    uint32_t began_ms;
} homing;

void homing_begin(homing *self, gantry *head, bool y_first);

/* Call it until head->homed is set, or the gantry trips. */
void homing_continue(homing *self, gantry *head);

/* Whether the head is up, and X or Y has yet to reach its switch. */
bool homing_travels(const homing *self);

/* Whether Y goes first, and has yet to reach its switch. */
bool homing_crosses_belt(const homing *self);

/* While it crosses: every place that the head may have still to pass. */
box homing_way_across(const homing *self, const gantry *head);

#endif
