#include "homing.h"

#define DRIVER_WAKE_MS 150
#define OVERTRAVEL FINE_LENGTH(0.75) /* what a switch's lever must give while the axis brakes */
#define LEAVING_SPEED FINE_SPEED(5)
#define MARGIN FINE_LENGTH(5) /* a switch that is this late is broken */

static void probe(axis *one, int32_t distance, int32_t speed) {
    axis_aim(one, (axis_goal){.order = AXIS_PROBE,
                              .max_speed = smaller(speed, one->config->max_speed),
                              .position = one->position + distance});
}

static void set_datum(axis *one, int32_t position) {
    axis_aim(one, (axis_goal){.order = AXIS_DATUM, .position = position});
}

/* Fast onto the switch and slowly off it: the datum is where it lets go. */
static homing_stage next_stage(homing_stage stage, gantry *head, int number) {
    axis *one = &head->axes[number];
    const axis_config *config = one->config;
    int32_t towards = number == AXIS_Z ? 1 : -1;
    int32_t end = number == AXIS_Z ? config->high : config->low;
    bool pressed = gantry_senses(head, IN_HOME + number), arrived = axis_arrived(one);

    if (stage == HOMING_WAIT && arrived) {
        set_datum(one, 0);
        return HOMING_ZERO;
    }
    if (stage == HOMING_ZERO && arrived) {
        int32_t reach = config->high - config->low + machine.home_switch_gap + MARGIN;
        probe(one, pressed ? 0 : towards * reach, square_root(2 * config->max_accel * OVERTRAVEL));
        return HOMING_SEEK;
    }
    if (stage == HOMING_SEEK && pressed) {
        axis_brake(one); /* the contacts have stopped bouncing by the time it stands */
        return HOMING_BRAKE;
    }
    if (stage == HOMING_BRAKE && arrived) {
        probe(one, -towards * MARGIN, LEAVING_SPEED);
        return HOMING_LEAVE;
    }
    if (stage == HOMING_LEAVE && !pressed) {
        set_datum(one, end + towards * machine.home_switch_gap);
        return HOMING_DATUM;
    }
    if (stage == HOMING_DATUM && arrived) {
        axis_go(one, end);
        return HOMING_CLEAR;
    }
    if (stage == HOMING_CLEAR && arrived) {
        return HOMING_DONE;
    }
    if ((stage == HOMING_SEEK || stage == HOMING_LEAVE) && arrived) {
        gantry_trip(head, BE_FAULT_HOMING_FAILED);
    }
    return stage;
}

void homing_begin(homing *self, gantry *head, bool y_first) {
    const axis_config *x = &machine.axes[AXIS_X], *y = &machine.axes[AXIS_Y];
    box anywhere = {{x->low, y->low}, {x->high, y->high}};
    box start = head->homed ? box_at(gantry_position(head)) : anywhere;
    *self = (homing){.y_first = y_first, .start = start, .began_ms = head->now_ms};
    head->homed = false;
    head->enabled = true;
    gantry_brake(head);
}

/* Whether the axis has reached its switch. It then moves by no more than the switch's own travel.
 * A switch that was never open may have a broken wire, and proves nothing. */
static bool is_at_end(const homing *self, int number) {
    return self->stages[number] > HOMING_SEEK && self->was_open[number];
}

bool homing_travels(const homing *self) {
    return is_at_end(self, AXIS_Z) && !(is_at_end(self, AXIS_X) && is_at_end(self, AXIS_Y));
}

bool homing_crosses_belt(const homing *self) {
    return self->y_first && self->stages[AXIS_Y] <= HOMING_SEEK;
}

box homing_way_across(const homing *self, const gantry *head) {
    box way = self->start;
    way.low.y = machine.axes[AXIS_Y].low;
    if (self->stages[AXIS_Y] == HOMING_SEEK) {
        way.high.y += head->axes[AXIS_Y].position; /* it counts down from zero */
    }
    return way;
}

static void continue_axis(homing *self, gantry *head, int number) {
    self->was_open[number] |= !gantry_senses(head, IN_HOME + number);
    self->stages[number] = next_stage(self->stages[number], head, number);
}

void homing_continue(homing *self, gantry *head) {
    const homing_stage *stages = self->stages;
    int first = self->y_first ? AXIS_Y : AXIS_X;
    int second = self->y_first ? AXIS_X : AXIS_Y;
    if (elapsed_ms(head->now_ms, self->began_ms) < DRIVER_WAKE_MS) {
        return;
    }
    continue_axis(self, head, AXIS_Z);
    if (is_at_end(self, AXIS_Z)) {
        continue_axis(self, head, first);
    }
    if (is_at_end(self, first)) { /* not together, or the head would cut across the tray */
        continue_axis(self, head, second);
    }
    head->homed = stages[AXIS_X] == HOMING_DONE && stages[AXIS_Y] == HOMING_DONE && stages[AXIS_Z] == HOMING_DONE;
}
