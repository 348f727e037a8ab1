#include "axis.h"

#define ON_MOVING_GOAL FINE_LENGTH(0.1)

void axis_init(axis *self, const axis_config *config, int32_t ticks_per_ms) {
    *self = (axis){.config = config, .phase_per_step = config->travel_per_turn * ticks_per_ms, .on_goal = true};
}

void axis_aim(axis *self, axis_goal goal) {
    self->has_mail = false; /* the interrupt may come at any point, and leaves half-written mail alone */
    self->mail = goal;
    self->has_mail = true;
}

void axis_go(axis *self, int32_t position) {
    axis_aim(self, (axis_goal){.order = AXIS_CHASE, .max_speed = self->config->max_speed, .position = position});
}

void axis_brake(axis *self) {
    axis_aim(self, (axis_goal){.order = AXIS_BRAKE});
}

bool axis_arrived(const axis *self) {
    return !self->has_mail && self->on_goal;
}

int32_t axis_travel_ms(const axis_config *config, int32_t distance) {
    int32_t ramp_ms = config->max_speed / config->max_accel;
    if (magnitude(distance) >= ramp_ms * config->max_speed) {
        return magnitude(distance) / config->max_speed + ramp_ms;
    }
    return 2 * square_root(magnitude(distance) / config->max_accel);
}

/* The speed from which slowing by max_accel each millisecond ends exactly `distance` away: the whole-number
 * form of sqrt(2 a d). Slowing n times from v covers (n + 1) v - a n (n + 1) / 2. */
static int32_t approach_speed(const axis_config *config, int32_t distance) {
    int32_t accel = config->max_accel;
    int32_t left = smaller(magnitude(distance), FINE_LENGTH(10000));
    int32_t slowings = (square_root(8 * (left / accel) + 1) - 1) / 2;
    int32_t speed = (left + accel * (slowings * (slowings + 1) / 2)) / (slowings + 1);
    return distance < 0 ? -speed : speed;
}

static int32_t wanted_speed(const axis *self, int32_t gap) {
    const axis_config *config = self->config;
    const axis_goal *goal = &self->goal;
    int32_t speed = clamp(goal->speed + approach_speed(config, gap), -goal->max_speed, goal->max_speed);
    if (goal->order != AXIS_CHASE) {
        return speed;
    }
    return speed > 0 ? smaller(speed, approach_speed(config, config->high - self->position))
                     : larger(speed, approach_speed(config, config->low - self->position));
}

void axis_plan(axis *self, uint32_t now_ms) {
    const axis_goal *goal = &self->goal;
    if (self->has_mail) {
        self->goal = self->mail;
        self->has_mail = false;
    }
    if (goal->order == AXIS_DATUM) {
        self->position = goal->position;
        axis_halt(self);
    }
    int32_t gap = 0;
    if (goal->order != AXIS_BRAKE) {
        gap = extrapolate(goal->position, goal->speed, elapsed_ms(now_ms, goal->at_ms)) - self->position;
    }
    int32_t accel = self->config->max_accel;
    int32_t speed = clamp(wanted_speed(self, gap), self->speed - accel, self->speed + accel);

    if (goal->speed == 0) {
        self->on_goal = gap == 0 && speed == 0;
    } else { /* every scene shifts a moving goal a little, so it is never met exactly */
        self->on_goal = magnitude(gap) <= ON_MOVING_GOAL &&
                        magnitude(speed - goal->speed) <= approach_speed(self->config, ON_MOVING_GOAL);
    }
    self->speed = speed;
    self->position += speed;
    self->phase_per_tick = speed * self->config->steps_per_turn;
}

void axis_step(axis *self) {
    self->phase += self->phase_per_tick;
    if (self->step_pin) {
        self->step_pin = false;
        return;
    }
    if (magnitude(self->phase) <= self->phase_per_step / 2) {
        return;
    }
    bool forward = self->phase > 0;
    if (forward != self->forward_pin) {
        self->forward_pin = forward; /* a whole tick before the pulse, for the driver's set-up time */
        return;
    }
    self->phase += forward ? -self->phase_per_step : self->phase_per_step;
    self->step_pin = true;
}

void axis_halt(axis *self) {
    self->goal.order = AXIS_BRAKE;
    self->goal.max_speed = self->goal.speed = 0;
    self->speed = self->phase = self->phase_per_tick = 0;
    self->has_mail = false;
    self->on_goal = true;
}
