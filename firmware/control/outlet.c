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

static bool is_in_reach(box area) {
    return area.low.x < reach_high() && area.high.x > reach_low();
}

void outlet_note_obstacle(outlet *self, vector position, int32_t belt_speed) {
    if (!is_in_reach(box_at(position))) {
        return;
    }
    outlet_lane *lane = lane_at(self, position.y);
    box area = box_around(position, (vector){belt_speed > 0 ? reach_high() : reach_low(), position.y});
    if (lane->is_barred) { /* an earlier obstacle may lie a little to the side */
        area.low.y = smaller(area.low.y, lane->area.low.y);
        area.high.y = larger(area.high.y, lane->area.high.y);
    }
    *lane = (outlet_lane){.is_barred = true, .area = area, .edge_x = position.x, .direction = belt_speed > 0 ? 1 : -1};
}

/* What a belt brings back into the picture, the camera shows again. */
static void carry_lane(outlet_lane *lane, int32_t travel) {
    box *area = &lane->area;
    area->low.x += travel;
    area->high.x += travel;
    if (lane->direction > 0) {
        area->low.x = larger(area->low.x, lane->edge_x);
    } else {
        area->high.x = smaller(area->high.x, lane->edge_x);
    }
    lane->is_barred = area->low.x <= area->high.x && is_in_reach(*area);
}

void outlet_advance(outlet *self, int32_t travel) {
    for (outlet_lane *lane = self->lanes; lane != self->lanes + OUTLET_LANES; lane++) {
        if (lane->is_barred) {
            carry_lane(lane, travel);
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
