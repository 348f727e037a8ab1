/* Generated from link/wire.py and parts/kinds.py. Do not edit:
 * run python -m boltseye.toolchain.firmware_header */
#ifndef BE_WIRE_H
#define BE_WIRE_H

#define BE_VERSION 1u
#define BE_BAUD 115200u
#define BE_BITS_PER_BYTE 10u
#define BE_MAX_FRAME 128u
#define BE_FRAME_OVERHEAD 7u
#define BE_HEADER_SIZE 7u
#define BE_SCENE_SIZE 13u
#define BE_RECORD_SIZE 12u
#define BE_TURN_SIZE 3u
#define BE_COMMAND_SIZE 3u
#define BE_JOG_SIZE 12u
#define BE_RULE_SIZE 4u
#define BE_STATUS_SIZE 37u
#define BE_MAX_RECORDS 8u
#define BE_MAX_RULES 27u
#define BE_STATUS_FRAME 51u
#define BE_NO_TRACK 0u
#define BE_NO_HEADING 65535u
#define BE_PICKABLE 128u
#define BE_ANY 0u
#define BE_REJECT_BIN 0u

enum be_type {
    BE_TYPE_SCENE = 1,
    BE_TYPE_TURN = 2,
    BE_TYPE_COMMAND = 3,
    BE_TYPE_STATUS = 4
};

enum be_scene_flag {
    BE_SCENE_FLAG_PIXELS = 1,
    BE_SCENE_FLAG_LAST = 2,
    BE_SCENE_FLAG_UNTAUGHT = 4
};

enum be_action {
    BE_ACTION_START = 1,
    BE_ACTION_STOP = 2,
    BE_ACTION_HOME = 3,
    BE_ACTION_JOG = 4,
    BE_ACTION_BINS = 5
};

enum be_state {
    BE_STATE_LISTENING = 0,
    BE_STATE_UNHOMED = 1,
    BE_STATE_HOMING = 2,
    BE_STATE_READY = 3,
    BE_STATE_SORTING = 4,
    BE_STATE_JOGGING = 5,
    BE_STATE_FAULT = 6
};

enum be_fault {
    BE_FAULT_NONE = 0,
    BE_FAULT_EMERGENCY_STOP = 1,
    BE_FAULT_LIMIT_SWITCH = 2,
    BE_FAULT_HOMING_FAILED = 3,
    BE_FAULT_WATCHDOG = 4
};

enum be_outcome {
    BE_OUTCOME_PLACED = 0,
    BE_OUTCOME_MISSED = 1,
    BE_OUTCOME_ABORTED = 2
};

enum be_kind {
    BE_KIND_UNKNOWN = 0,
    BE_KIND_SOCKET_CAP_SCREW = 1,
    BE_KIND_HEX_BOLT = 2,
    BE_KIND_PAN_HEAD_SCREW = 3,
    BE_KIND_COUNTERSUNK_SCREW = 4,
    BE_KIND_WOOD_SCREW = 5,
    BE_KIND_HEX_NUT = 6,
    BE_KIND_LOCK_NUT = 7,
    BE_KIND_SQUARE_NUT = 8,
    BE_KIND_FLAT_WASHER = 9,
    BE_KIND_SPRING_WASHER = 10,
    BE_KIND_SCREW = 16,
    BE_KIND_NUT = 17,
    BE_KIND_WASHER = 18,
    BE_KIND_FIRST_CUSTOM = 32
};

enum be_size {
    BE_SIZE_UNKNOWN = 0,
    BE_SIZE_M2 = 1,
    BE_SIZE_M2_5 = 2,
    BE_SIZE_M3 = 3,
    BE_SIZE_M4 = 4,
    BE_SIZE_M5 = 5,
    BE_SIZE_M6 = 6,
    BE_SIZE_M8 = 7,
    BE_SIZE_M10 = 8,
    BE_SIZE_M12 = 9
};

/* Initialises an array of strings; gaps are NULL. */
#define BE_KIND_NAMES { \
    [1] = "socket_cap_screw", \
    [2] = "hex_bolt", \
    [3] = "pan_head_screw", \
    [4] = "countersunk_screw", \
    [5] = "wood_screw", \
    [6] = "hex_nut", \
    [7] = "lock_nut", \
    [8] = "square_nut", \
    [9] = "flat_washer", \
    [10] = "spring_washer", \
    [16] = "screw", \
    [17] = "nut", \
    [18] = "washer" }

/* Initialises an array of strings; gaps are NULL. */
#define BE_SIZE_NAMES { \
    [1] = "M2", \
    [2] = "M2.5", \
    [3] = "M3", \
    [4] = "M4", \
    [5] = "M5", \
    [6] = "M6", \
    [7] = "M8", \
    [8] = "M10", \
    [9] = "M12" }

#endif
