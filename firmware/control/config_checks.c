/* Refuses to build a sorter_config.h that cannot work. The header's macros are read again here, with another
 * meaning: a check that fails is a bit-field of negative width, and the compiler prints its name. */
#include "machine.h"
#include "sorter_config.h"

/* The settings may have decimals, which only GCC and Clang will fold into a width. */
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wpedantic"
#define CHECK(condition, rule) (int)sizeof(struct { unsigned rule : (condition) ? 1 : -1; })
#define WITHIN(value, low, high) ((value) >= (low) && (value) <= (high))

#define AXIS(steps, travel, speed, accel, low, high) FINE_LENGTH(low)
enum { X_LOW = X_AXIS, Y_LOW = Y_AXIS, TURN_LOW = TURN_AXIS };
#undef AXIS
#define AXIS(steps, travel, speed, accel, low, high) FINE_LENGTH(high)
enum { X_HIGH = X_AXIS, Y_HIGH = Y_AXIS, TURN_HIGH = TURN_AXIS };
#undef AXIS

#define AXIS(steps, travel, speed, accel, low, high) \
    CHECK(WITHIN(travel, 0.5, 1000), an_axis_must_move_from_half_a_mm_to_1000_mm_a_turn), \
    CHECK(WITHIN(steps, 1, 4000 * (travel)), an_axis_must_have_at_most_4000_steps_a_mm), \
    CHECK(WITHIN(speed, 1, 2000), a_speed_must_be_from_1_to_2000_mm_per_s), \
    CHECK(WITHIN(accel, 100, 100000), an_acceleration_must_be_from_100_to_100000_mm_per_s2), \
    CHECK(-5000 <= (low) && (low) < (high) && (high) <= 5000, lowest_must_be_under_highest_and_both_within_5_m)
#define MM(x, y) \
    CHECK(WITHIN(FINE_LENGTH(x), X_LOW, X_HIGH) && WITHIN(FINE_LENGTH(y), Y_LOW, Y_HIGH), \
          bins_and_tray_must_lie_within_the_travel_of_X_and_Y)
#define RULE(bin, kind, size, length_mm) \
    CHECK(WITHIN(bin, 0, (int)(sizeof bin_checks / sizeof(int)) - 1), a_rule_must_name_one_of_the_BINS)
#define LABEL_RULE(bin, label) RULE(bin, BE_ANY, BE_ANY, BE_ANY)

const int bin_checks[] = {BINS};
const int other_checks[] = {
    X_AXIS, Y_AXIS, Z_AXIS, TURN_AXIS, TRAY_FROM, TRAY_TO, RULES,
    CHECK(TURN_LOW <= FINE_LENGTH(-180) && TURN_HIGH >= FINE_LENGTH(180), TURN_AXIS_must_go_half_a_turn_each_way),
    CHECK(WITHIN(TICK_KHZ, 4, 40), TICK_KHZ_must_be_from_4_to_40),
    CHECK(WITHIN(HOME_SWITCH_GAP_MM, 0.5, 100), HOME_SWITCH_GAP_MM_must_be_from_half_a_mm_to_100),
    CHECK(WITHIN(DROP_HEADING_DEG, 0, 360), DROP_HEADING_DEG_must_be_from_0_to_360),
    CHECK(WITHIN(TRIES, 1, 100), TRIES_must_be_from_1_to_100),
};
#endif
