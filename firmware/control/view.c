#include "view.h"

#define SLOWEST_BELT FINE_SPEED(1) /* less is the noise of a still tray */
#define SAME_PLACE FINE_LENGTH(3)
#define FORGET_MS 10000u /* long before the clock wraps and makes an old scene young */

void view_take_scene(view *self) {
    const be_receiver *table = self->table;
    self->live = !table->in_pixels && !table->untaught;
    /* Only confirmed parts know the speed. An empty belt has not stopped because nothing shows it moving. */
    for (size_t i = 0; i < table->count && self->live; i++) {
        if (table->parts[i].pickable) {
            bool moving = larger(magnitude(table->velocity_x), magnitude(table->velocity_y)) >= SLOWEST_BELT;
            self->belt = moving ? (vector){table->velocity_x, table->velocity_y} : (vector){0, 0};
            return;
        }
    }
}

void view_expire(view *self, uint32_t now_ms) {
    if (!self->table->has_scene || now_ms - self->table->exposed_ms > FORGET_MS) {
        self->live = false;
    }
}

bool view_is_moving(const view *self) {
    return self->belt.x != 0 || self->belt.y != 0;
}

bool view_is_fresh(const view *self, uint32_t exposed_ms, uint32_t now_ms, uint32_t grace_ms) {
    uint32_t limit_ms = view_is_moving(self) ? BE_STALE_ON_BELT_MS : BE_STALE_ON_TRAY_MS;
    return self->live && now_ms - exposed_ms < limit_ms + grace_ms;
}

spot spot_of(const be_part *part) {
    return (spot){{from_hundredths(part->x), from_hundredths(part->y)}, part->exposed_ms};
}

vector view_predict(const view *self, spot seen, uint32_t at_ms) {
    int32_t ms = elapsed_ms(at_ms, seen.at_ms);
    return (vector){extrapolate(seen.position.x, self->belt.x, ms), extrapolate(seen.position.y, self->belt.y, ms)};
}

bool view_same_place(const view *self, spot a, spot b) {
    vector then = view_predict(self, a, b.at_ms);
    return magnitude(then.x - b.position.x) <= SAME_PLACE && magnitude(then.y - b.position.y) <= SAME_PLACE;
}
