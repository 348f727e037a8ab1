/* One stepper axis. It chases a goal, which may itself be moving, as fast as its limits allow.
 * The goal may change at any moment; the speed never jumps. */
#ifndef AXIS_H
#define AXIS_H

#include <stdbool.h>

#include "arithmetic.h"

typedef struct {
    int32_t steps_per_turn, travel_per_turn; /* of the motor */
    int32_t max_speed, max_accel;
    int32_t low, high; /* the soft limits */
} axis_config;

typedef enum {
    AXIS_BRAKE,
    AXIS_CHASE, /* within the soft limits */
    AXIS_PROBE, /* regardless of them: for homing, when they mean nothing yet */
    AXIS_DATUM  /* stop dead, and call this place `position` */
} axis_order;

typedef struct {
    axis_order order;
    int32_t max_speed;
    int32_t position, speed; /* of the goal, at at_ms */
    uint32_t at_ms;
} axis_goal;

/* The timer interrupt owns an axis. The main loop posts it goals, and reads the volatile fields. */
typedef struct {
    const axis_config *config;
    volatile int32_t position, speed;
    volatile bool on_goal, has_mail;
    volatile axis_goal mail;
    axis_goal goal;
    int32_t phase, phase_per_tick, phase_per_step; /* phase is the part of a step that the motor is owed */
    bool step_pin, forward_pin;
} axis;

void axis_init(axis *self, const axis_config *config, int32_t ticks_per_ms);

/* For the main loop. */
void axis_aim(axis *self, axis_goal goal);
void axis_go(axis *self, int32_t position);
void axis_brake(axis *self);
bool axis_arrived(const axis *self);
int32_t axis_travel_ms(const axis_config *config, int32_t distance); /* from rest to rest */

/* For the timer interrupt. */
void axis_plan(axis *self, uint32_t now_ms); /* once a millisecond */
void axis_step(axis *self);                  /* every tick: sets the two pins */
void axis_halt(axis *self);                  /* with no ramp, so the motor may slip */

#endif
