/* All that runs in the timer interrupt: the clock, the four axes, and the safety inputs.
 * A trip stops the motors there, whatever the main loop is doing. */
#ifndef GANTRY_H
#define GANTRY_H

#include "machine.h"

/* Bit numbers. A set bit means pressed, or on, whatever level the board needs for that. */
enum { IN_HOME, IN_FAR_LIMITS = IN_HOME + AXIS_TURN, IN_EMERGENCY_STOP, IN_BUTTON, IN_COUNT };
enum {
    OUT_STEP,
    OUT_FORWARD = OUT_STEP + AXIS_COUNT,
    OUT_ENABLE = OUT_FORWARD + AXIS_COUNT,
    OUT_GRIPPER,
    OUT_LAMP,
    OUT_COUNT
};
#define BIT(number) (1u << (number))

typedef struct {
    axis axes[AXIS_COUNT];

    /* Written by the interrupt. */
    volatile uint32_t now_ms;
    volatile uint8_t inputs; /* filtered */
    volatile uint8_t fault;  /* BE_FAULT_...; it stays until gantry_reset */

    /* Written by the main loop. */
    volatile bool enabled, gripping, lamp;
    volatile bool homed;        /* the home switches are then limit switches too */
    volatile uint32_t alive_ms; /* when it last ran */

    uint32_t recent_inputs; /* a byte for each of the last four ticks */
    int32_t tick;           /* within the millisecond */
} gantry;

void gantry_init(gantry *self);

/* For the timer interrupt: takes the IN_ bits, and returns the OUT_ bits. */
uint32_t gantry_tick(gantry *self, uint32_t inputs);

/* For the main loop. */
bool gantry_senses(const gantry *self, int input);
bool gantry_arrived(const gantry *self);
vector gantry_position(const gantry *self);
void gantry_go(gantry *self, vector position);
void gantry_brake(gantry *self);
void gantry_trip(gantry *self, uint8_t fault);
bool gantry_reset(gantry *self); /* false while the cause is still there */

#endif
