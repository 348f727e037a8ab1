#include "machine.h"

#include "box.h"
#include "sorter_config.h"

#define COUNT(array) ((int32_t)(sizeof(array) / sizeof(array)[0]))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

#define MM(x, y) {FINE_LENGTH(x), FINE_LENGTH(y)}
#define RULE(bin_, kind_, size_, length_mm) \
    {.bin = bin_, .kind = kind_, .size = size_, .length_dmm = (uint16_t)((length_mm) * 10 + 0.5)}
#define LABEL_RULE(bin_, label_) {.bin = bin_, .label = label_}
#define AXIS(steps, travel, speed, accel, low, high) { \
    steps, FINE_LENGTH(travel), \
    FINE_SPEED(SMALLER(speed, TICK_KHZ * 500.0 * (travel) / (steps))), FINE_ACCEL(accel), \
    FINE_LENGTH(low), FINE_LENGTH(high)}

/* A sorter_config.h may leave these out. */
#ifndef OBSTACLE_ROOM_MM
#define OBSTACLE_ROOM_MM 18
#endif
#ifndef GANTRY_HIDES_MM
#define GANTRY_HIDES_MM 50
#endif

static const vector bins[] = {BINS};
static const be_rule rules[] = {RULES};

const machine_config machine = {
    .axes = {X_AXIS, Y_AXIS, Z_AXIS, TURN_AXIS},
    .ticks_per_ms = TICK_KHZ,
    .baud = CAMERA_BAUD,
    .home_switch_gap = FINE_LENGTH(HOME_SWITCH_GAP_MM),
    .tray_from = TRAY_FROM,
    .tray_to = TRAY_TO,
    .press = FINE_LENGTH(PRESS_MM),
    .grip_ms = GRIP_MS,
    .release_ms = RELEASE_MS,
    .drop_heading = FINE_LENGTH(DROP_HEADING_DEG),
    .tries = TRIES,
    .bin_count = COUNT(bins),
    .rule_count = COUNT(rules),
    .bins = bins,
    .rules = rules,
    .obstacle_room = FINE_LENGTH(OBSTACLE_ROOM_MM),
    .gantry_hides = FINE_LENGTH(GANTRY_HIDES_MM),
};

bool is_on_tray(vector position) {
    return position.x >= machine.tray_from.x && position.x <= machine.tray_to.x &&
           position.y >= machine.tray_from.y && position.y <= machine.tray_to.y;
}

bool is_beside_tray(vector position) {
    return position.y < machine.tray_from.y || position.y > machine.tray_to.y;
}

static bool belongs_to_bin(vector position, vector bin) {
    box tray = {machine.tray_from, machine.tray_to};
    if (is_beside_tray(bin)) { /* a belt runs on past the tray's ends */
        tray = box_with(tray, (vector){position.x, tray.low.y});
    }
    int32_t to_tray = gap_between(box_at(position), tray);
    int32_t to_bin = gap_between(box_at(position), box_at(bin));
    return to_tray > machine.obstacle_room && to_bin < to_tray;
}

bool is_among_bins(vector position) {
    for (int32_t i = 0; i < machine.bin_count; i++) {
        if (belongs_to_bin(position, machine.bins[i])) {
            return true;
        }
    }
    return false;
}

bool is_obstacle(const be_part *part) {
    return part->obstacle && !is_among_bins((vector){from_hundredths(part->x), from_hundredths(part->y)});
}
