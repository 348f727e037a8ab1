#include "route.h"

#define HORIZON_MS 1200 /* a move takes no longer; the belt carries things on meanwhile */
#define CHASE_MS 600    /* likewise, for the part that the head goes for */
#define HIDDEN_MS 600   /* for which an obstacle may be in view unknown: new, or under the bridge */

#define SCREW_HEAD FINE_LENGTH(5)     /* half a screw's nominal length leaves out its head */
#define FLAT_LOAD FINE_LENGTH(12)     /* a nut or a washer */
#define UNKNOWN_LOAD FINE_LENGTH(25)

/* By the newest scene's own velocity, which is there even while nothing is pickable. */
static vector carried(const view *seen, vector position, int32_t ms) {
    return (vector){extrapolate(position.x, seen->table->velocity_x, ms),
                    extrapolate(position.y, seen->table->velocity_y, ms)};
}

/* A record of unknown height whose news was lost may have become an obstacle meanwhile. */
static bool may_be_tall(const view *seen, const be_part *part) {
    bool lacks_news = part->height_dmm == 0 && !part->pickable && view_is_left_over(seen, part);
    return (part->obstacle || lacks_news) && !is_among_bins(spot_of(part).position);
}

/* A move of the head, and the room that it must keep. */
typedef struct {
    box way;
    int32_t room;
    const vector *start; /* if it is given, the head may leave what is right beside it, but come no nearer */
} move;

static bool passes(const move *one, box obstacle) {
    int32_t room = one->start ? smaller(one->room, gap_between(box_at(*one->start), obstacle)) : one->room;
    return gap_between(one->way, obstacle) >= room;
}

static bool passes_outlet(const view *seen, const move *one) {
    const outlet_lane *lanes = seen->along_x.beyond.lanes;
    for (const outlet_lane *lane = lanes; lane != lanes + OUTLET_LANES; lane++) {
        if (lane->is_barred && !passes(one, lane->area)) {
            return false;
        }
    }
    return true;
}

/* Wherever the belt may take them meanwhile. */
static bool passes_all(const view *seen, const move *one) {
    for (const be_part *part = seen->table->parts; part != seen->table->parts + seen->table->count; part++) {
        vector position = spot_of(part).position;
        if (may_be_tall(seen, part) && !passes(one, box_around(position, carried(seen, position, HORIZON_MS)))) {
            return false;
        }
    }
    return passes_outlet(seen, one);
}

static bool is_clear(const view *seen, box way, int32_t load) {
    move one = {way, machine.obstacle_room + load, NULL};
    return passes_all(seen, &one);
}

bool route_back_is_clear(const view *seen, vector head, vector place) {
    move back = {box_around(head, place), machine.obstacle_room, &head};
    return passes_all(seen, &back);
}

bool route_out_is_clear(const view *seen, vector head, int32_t to_y, int32_t load, uint32_t now_ms) {
    move out = {box_around(head, (vector){head.x, to_y}), machine.obstacle_room + load, &head};
    for (const be_part *part = seen->table->parts; part != seen->table->parts + seen->table->count; part++) {
        vector position = carried(seen, spot_of(part).position, elapsed_ms(now_ms, part->exposed_ms));
        if (is_obstacle(part) && !passes(&out, box_at(position))) {
            return false;
        }
    }
    return passes_outlet(seen, &out);
}

/* At which a belt that stands may set off again, before any scene can tell. Otherwise zero. */
static speed_range restart_speeds(const view *seen) {
    bool stands = seen->along_x.is_proven && conveyor_speed(seen->table) == 0;
    return stands ? seen->along_x.speeds : (speed_range){0, 0};
}

static bool stays_clear(const view *seen, box way, int32_t load) {
    speed_range restart = restart_speeds(seen);
    way.low.x = extrapolate(way.low.x, restart.highest, -HORIZON_MS);
    way.high.x = extrapolate(way.high.x, restart.lowest, -HORIZON_MS);
    return is_clear(seen, way, load);
}

route route_between(const view *seen, vector bin_side, vector part_side, int32_t load) {
    vector later = carried(seen, part_side, CHASE_MS);
    box over_tray = box_with(box_around(part_side, later), (vector){part_side.x, bin_side.y});
    if (stays_clear(seen, box_with(over_tray, bin_side), load)) {
        return ROUTE_DIRECT;
    }
    box beside_tray = box_with(box_around(bin_side, (vector){part_side.x, bin_side.y}), (vector){later.x, bin_side.y});
    return stays_clear(seen, over_tray, load) && is_clear(seen, beside_tray, load) ? ROUTE_CORNER : ROUTE_NONE;
}

static bool is_nearer(vector head, int32_t y, int32_t other_y) {
    return magnitude(y - head.y) < magnitude(other_y - head.y);
}

/* Along Y alone, to the nearest row of bins. */
static bool route_to_side(const view *seen, vector head, vector *parking) {
    bool found = false;
    for (int32_t i = 0; i < machine.bin_count; i++) {
        vector place = {head.x, machine.bins[i].y};
        bool is_better = is_beside_tray(place) && (!found || is_nearer(head, place.y, parking->y));
        if (is_better && is_clear(seen, box_around(head, place), 0)) {
            *parking = place;
            found = true;
        }
    }
    return found;
}

static bool has_bin_beside_tray(void) {
    for (int32_t i = 0; i < machine.bin_count; i++) {
        if (is_beside_tray(machine.bins[i])) {
            return true;
        }
    }
    return false;
}

bool route_to_parking(const view *seen, vector head, vector *parking) {
    /* Upstream, a belt may bring an obstacle that no scene has shown yet. */
    bool keeps_its_x = view_is_of_belt(seen) && has_bin_beside_tray();
    for (int32_t i = 0; i < machine.bin_count && !keeps_its_x; i++) {
        *parking = machine.bins[i];
        if (!is_on_tray(*parking) && is_clear(seen, box_around(head, *parking), 0)) {
            return true;
        }
    }
    return route_to_side(seen, head, parking);
}

bool route_to_flee(const view *seen, vector head, uint32_t now_ms, int32_t *to_y) {
    if (conveyor_speed(seen->table) == 0 || is_clear(seen, box_at(head), 0)) {
        return false;
    }
    bool found = false;
    for (int32_t i = 0; i < machine.bin_count; i++) {
        vector bin = machine.bins[i];
        bool is_better = is_beside_tray(bin) && (!found || is_nearer(head, bin.y, *to_y));
        if (is_better && route_out_is_clear(seen, head, bin.y, 0, now_ms)) {
            *to_y = bin.y;
            found = true;
        }
    }
    return found;
}

bool route_passes_inlet(const view *seen, vector head, vector bin, int32_t load) {
    int32_t belt_speed = conveyor_speed(seen->table);
    bool leads_downstream = (int64_t)(bin.x - head.x) * belt_speed > 0; /* never known while the belt stands */
    if (!view_is_of_belt(seen) || leads_downstream) {
        return false;
    }
    speed_range restart = restart_speeds(seen);
    if ((bin.x < head.x && restart.highest > 0) || (bin.x > head.x && restart.lowest < 0)) {
        return true;
    }
    int32_t leaving_ms = smaller(axis_travel_ms(&machine.axes[AXIS_Y], bin.y - head.y), HORIZON_MS);
    int32_t reach = machine.axes[AXIS_X].max_speed * leaving_ms; /* along X, until the head is beside the belt */
    int32_t furthest_x = clamp(bin.x, head.x - reach, head.x + reach);
    int32_t earlier_x = extrapolate(furthest_x, belt_speed, -HIDDEN_MS);
    return conveyor_is_near_inlet(&seen->along_x, earlier_x, belt_speed, machine.obstacle_room + load);
}

bool route_is_at_inlet(const view *seen, vector place, int32_t load) {
    int32_t belt_speed = conveyor_speed(seen->table);
    int32_t room = larger(machine.obstacle_room, load);
    return belt_speed != 0 && conveyor_is_near_inlet(&seen->along_x, place.x, belt_speed, room);
}

bool route_lags_at_inlet(const view *seen, vector head, vector part) {
    int32_t lag = conveyor_speed(seen->table) > 0 ? part.x - head.x : head.x - part.x;
    return lag > machine.obstacle_room && route_is_at_inlet(seen, carried(seen, head, -HIDDEN_MS), 0);
}

int32_t route_load(const be_part *part) {
    if (part->size == BE_SIZE_UNKNOWN) {
        return UNKNOWN_LOAD;
    }
    return larger(FLAT_LOAD, part->length_dmm * (FINE / 10) / 2 + SCREW_HEAD);
}

bool route_home_is_clear(const view *seen, vector head) {
    vector home = {machine.axes[AXIS_X].low, machine.axes[AXIS_Y].low};
    vector corner = view_is_of_belt(seen) ? (vector){head.x, home.y} : (vector){home.x, head.y};
    return route_back_is_clear(seen, head, corner) && route_back_is_clear(seen, corner, home);
}

bool route_allows_blind_homing(const view *seen) {
    for (const be_part *part = seen->table->parts; part != seen->table->parts + seen->table->count; part++) {
        if (is_obstacle(part) && (part->occluded || view_is_of_belt(seen))) {
            return false;
        }
    }
    return outlet_is_empty(&seen->along_x.beyond);
}

/* The head goes down along Y, so it only leaves the lanes above it further behind. */
static bool comes_at(box way, vector obstacle, int32_t belt_speed) {
    bool has_passed_high = belt_speed > 0 && obstacle.x > way.high.x + machine.obstacle_room;
    bool has_passed_low = belt_speed < 0 && obstacle.x < way.low.x - machine.obstacle_room;
    return belt_speed != 0 && obstacle.y < way.high.y && !has_passed_high && !has_passed_low;
}

bool route_interrupts_homing(const view *seen, box way) {
    bool sees_obstacle = false;
    for (const be_part *part = seen->table->parts; part != seen->table->parts + seen->table->count; part++) {
        if (is_obstacle(part) && part->occluded) { /* it may be in the head's own lane, so the head must leave that */
            return false;
        }
        sees_obstacle |= is_obstacle(part) && comes_at(way, spot_of(part).position, conveyor_speed(seen->table));
    }
    return sees_obstacle;
}
