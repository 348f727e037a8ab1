#include "choice.h"

#include "route.h"

static bool is_within_travel(vector position) {
    const axis_config *x = &machine.axes[AXIS_X], *y = &machine.axes[AXIS_Y];
    return position.x >= x->low && position.x <= x->high && position.y >= y->low && position.y <= y->high;
}

/* How long an axis takes to come from rest to the belt's speed, or back. */
static int32_t ramp_ms(const view *seen) {
    return larger(magnitude(seen->belt.x) / machine.axes[AXIS_X].max_accel,
                  magnitude(seen->belt.y) / machine.axes[AXIS_Y].max_accel);
}

bool can_grip(const view *seen, spot place, uint32_t over_ms) {
    const axis_config *z = &machine.axes[AXIS_Z];
    int32_t busy_ms = axis_travel_ms(z, z->high - z->low) + machine.grip_ms + ramp_ms(seen);
    return is_within_travel(view_predict(seen, place, over_ms)) &&
           is_within_travel(view_predict(seen, place, over_ms + (uint32_t)busy_ms));
}

/* Seen from the belt the part stands still, and the head has less speed with the belt and more against it.
 * Negative if the part runs away. */
static int32_t catch_up_ms(int number, int32_t gap, int32_t belt) {
    axis_config relative = machine.axes[number];
    if (magnitude(belt) >= relative.max_speed) {
        return -1;
    }
    relative.max_speed -= gap > 0 ? belt : -belt;
    return axis_travel_ms(&relative, gap);
}

static bool can_intercept(const view *seen, spot place, vector head, uint32_t now_ms) {
    vector part = view_predict(seen, place, now_ms);
    int32_t x_ms = catch_up_ms(AXIS_X, part.x - head.x, seen->belt.x);
    int32_t y_ms = catch_up_ms(AXIS_Y, part.y - head.y, seen->belt.y);
    int32_t chase_ms = larger(x_ms, y_ms) + 2 * ramp_ms(seen);
    return x_ms >= 0 && y_ms >= 0 && can_grip(seen, place, now_ms + (uint32_t)chase_ms);
}

static bool has_routes(const view *seen, const be_part *part, vector position, vector head, vector bin) {
    return route_between(seen, head, position, 0) != ROUTE_NONE &&
           route_between(seen, bin, position, route_load(part)) != ROUTE_NONE;
}

/* Less is sooner. */
static int64_t rank(const view *seen, vector part, vector head) {
    if (view_is_moving(seen)) {
        return -((int64_t)part.x * seen->belt.x + (int64_t)part.y * seen->belt.y);
    }
    return larger(magnitude(part.x - head.x) / machine.axes[AXIS_X].max_speed,
                  magnitude(part.y - head.y) / machine.axes[AXIS_Y].max_speed);
}

const be_part *choose_part(const view *seen, const claim_table *claims, const bin_table *bins, vector head,
                           uint32_t now_ms) {
    if (!view_is_current(seen, now_ms) || !(view_is_moving(seen) || view_is_whole(seen))) {
        return NULL;
    }
    const be_part *best = NULL;
    int64_t best_rank = INT64_MAX;
    for (const be_part *part = seen->table->parts; part != seen->table->parts + seen->table->count; part++) {
        spot place = spot_of(part);
        if (!part->pickable || !view_is_fresh(seen, part->exposed_ms, now_ms, 0) || !is_on_tray(place.position)) {
            continue;
        }
        if (!view_is_moving(seen) && view_is_left_over(seen, part)) { /* the news that it went may have been lost */
            continue;
        }
        vector position = view_predict(seen, place, now_ms);
        int64_t part_rank = rank(seen, position, head);
        if (part_rank < best_rank && claims_allow(claims, seen, part) && can_intercept(seen, place, head, now_ms) &&
            has_routes(seen, part, position, head, machine.bins[bins_look_up(bins, part)])) {
            best = part;
            best_rank = part_rank;
        }
    }
    return best;
}
