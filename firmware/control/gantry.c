#include "gantry.h"

#define HOME_SWITCHES (BIT(IN_HOME + AXIS_X) | BIT(IN_HOME + AXIS_Y) | BIT(IN_HOME + AXIS_Z))
#define LONGEST_STALL_MS 100

void gantry_init(gantry *self) {
    *self = (gantry){.fault = BE_FAULT_NONE};
    for (int i = 0; i < AXIS_COUNT; i++) {
        axis_init(&self->axes[i], &machine.axes[i], machine.ticks_per_ms);
    }
}

/* An input changes once four ticks agree: motor wires put shorter spikes on their neighbours. */
static void filter_inputs(gantry *self, uint32_t inputs) {
    uint32_t recent = self->recent_inputs = self->recent_inputs << 8 | inputs;
    uint32_t always = recent & recent >> 8 & recent >> 16 & recent >> 24;
    uint32_t ever = recent | recent >> 8 | recent >> 16 | recent >> 24;
    self->inputs = (uint8_t)((self->inputs | always) & ever);
}

static uint8_t danger(const gantry *self) {
    uint32_t inputs = self->inputs;
    if (inputs & BIT(IN_EMERGENCY_STOP)) {
        return BE_FAULT_EMERGENCY_STOP;
    }
    if (inputs & (BIT(IN_FAR_LIMITS) | (self->homed ? HOME_SWITCHES : 0))) {
        return BE_FAULT_LIMIT_SWITCH;
    }
    return elapsed_ms(self->now_ms, self->alive_ms) > LONGEST_STALL_MS ? BE_FAULT_WATCHDOG : BE_FAULT_NONE;
}

uint32_t gantry_tick(gantry *self, uint32_t inputs) {
    if (++self->tick == machine.ticks_per_ms) {
        self->tick = 0;
        self->now_ms++;
    }
    filter_inputs(self, inputs);
    gantry_trip(self, danger(self));

    uint32_t outputs = (uint32_t)self->lamp << OUT_LAMP;
    if (self->fault != BE_FAULT_NONE) {
        for (int i = 0; i < AXIS_COUNT; i++) {
            axis_halt(&self->axes[i]);
        }
        return outputs;
    }
    if (self->tick < AXIS_COUNT) { /* one axis a tick, so that no tick is long */
        axis_plan(&self->axes[self->tick], self->now_ms);
    }
    for (int i = 0; i < AXIS_COUNT; i++) {
        axis *one = &self->axes[i];
        axis_step(one);
        outputs |= (uint32_t)one->step_pin << (OUT_STEP + i) | (uint32_t)one->forward_pin << (OUT_FORWARD + i);
    }
    return outputs | (uint32_t)self->enabled << OUT_ENABLE | (uint32_t)self->gripping << OUT_GRIPPER;
}

bool gantry_senses(const gantry *self, int input) {
    return (self->inputs & BIT(input)) != 0;
}

bool gantry_arrived(const gantry *self) {
    for (int i = 0; i < AXIS_COUNT; i++) {
        if (!axis_arrived(&self->axes[i])) {
            return false;
        }
    }
    return true;
}

vector gantry_position(const gantry *self) {
    return (vector){self->axes[AXIS_X].position, self->axes[AXIS_Y].position};
}

void gantry_go(gantry *self, vector position) {
    axis_go(&self->axes[AXIS_X], position.x);
    axis_go(&self->axes[AXIS_Y], position.y);
}

void gantry_brake(gantry *self) {
    for (int i = 0; i < AXIS_COUNT; i++) {
        axis_brake(&self->axes[i]);
    }
}

void gantry_trip(gantry *self, uint8_t fault) {
    if (self->fault == BE_FAULT_NONE) { /* the first cause is the one to report */
        self->fault = fault;
    }
}

bool gantry_reset(gantry *self) {
    self->enabled = self->gripping = self->homed = false;
    if (danger(self) != BE_FAULT_NONE) {
        return false;
    }
    self->fault = BE_FAULT_NONE;
    return true;
}
