/* The user's sorter_config.h, in the controller's units. */
#ifndef MACHINE_H
#define MACHINE_H

#include "axis.h"
#include "be_session.h"

enum { AXIS_X, AXIS_Y, AXIS_Z, AXIS_TURN, AXIS_COUNT };

typedef struct {
    axis_config axes[AXIS_COUNT];
    int32_t ticks_per_ms, baud;
    int32_t home_switch_gap;
    vector tray_from, tray_to;
    int32_t press, grip_ms, release_ms, drop_heading, tries;
    int32_t bin_count, rule_count;
    const vector *bins; /* the reject bin first */
    const be_rule *rules;
    int32_t obstacle_room, gantry_hides;
} machine_config;

extern const machine_config machine;

bool is_on_tray(vector position);

/* Whether it is clear of a belt's lanes, wherever it is along X. */
bool is_beside_tray(vector position);

/* Whether it is nearer to a bin than to the tray, and no pick's room reaches it. */
bool is_among_bins(vector position);

/* What a wide picture shows among the bins is the sorter's own: its parked carriage, or a heap of sorted parts. */
bool is_obstacle(const be_part *part);

#endif
