#include "outlet.h"

static int32_t reach_low(void) {
    return machine.axes[AXIS_X].low - machine.obstacle_room;
}

static int32_t reach_high(void) {
    return machine.axes[AXIS_X].high + machine.obstacle_room;
}

static outlet_lane *lane_at(outlet *self, int32_t y) {
    int32_t width = (machine.tray_to.y - machine.tray_from.y) / OUTLET_LANES + 1;
    int32_t number = (y - machine.tray_from.y) / width;
    return &self->lanes[clamp(number, 0, OUTLET_LANES - 1)];
}

static void bar(outlet_lane *lane, box area) {
    if (lane->is_barred) { /* an earlier obstacle may lie a little to the side */
        area.low.y = smaller(area.low.y, lane->area.low.y);
        area.high.y = larger(area.high.y, lane->area.high.y);
    }
    lane->area = area;
    lane->is_barred = true;
}

/* The picture's edge may cut an obstacle, so the outlet begins a little before the tray ends. */
void outlet_note_obstacle(outlet *self, vector position, int32_t age_ms, int32_t belt_speed) {
    int32_t x_now = extrapolate(position.x, belt_speed, age_ms);
    int32_t high_end = machine.tray_to.x - machine.obstacle_room;
    int32_t low_end = machine.tray_from.x + machine.obstacle_room;
    box area = box_at(position);
    if (belt_speed > 0 && x_now > high_end && position.x < reach_high()) {
        area.low.x = larger(position.x, high_end);
        area.high.x = reach_high();
    } else if (belt_speed < 0 && x_now < low_end && position.x > reach_low()) {
        area.low.x = reach_low();
        area.high.x = smaller(position.x, low_end);
    } else {
        return;
    }
    bar(lane_at(self, position.y), area);
}

void outlet_advance(outlet *self, int32_t travel) {
    for (outlet_lane *lane = self->lanes; lane != self->lanes + OUTLET_LANES; lane++) {
        if (lane->is_barred) {
            lane->area.low.x += travel;
            lane->area.high.x += travel;
            lane->is_barred = lane->area.low.x < reach_high() && lane->area.high.x > reach_low();
        }
    }
}

bool outlet_is_empty(const outlet *self) {
    for (const outlet_lane *lane = self->lanes; lane != self->lanes + OUTLET_LANES; lane++) {
        if (lane->is_barred) {
            return false;
        }
    }
    return true;
}
