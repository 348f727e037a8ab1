/* Generated from link/wire.py, parts/ and scene.py. Do not edit:
 * run python -m boltseye.toolchain.firmware_header */
#ifndef BE_WIRE_H
#define BE_WIRE_H

#define BE_VERSION 2u
#define BE_TURN_VERSION 1u
#define BE_BAUD 115200u
#define BE_BITS_PER_BYTE 10u
#define BE_FRAME_OVERHEAD 7u
#define BE_HEADER_SIZE 7u
#define BE_SCENE_SIZE 15u
#define BE_RECORD_SIZE 13u
#define BE_LABEL_SIZE 2u
#define BE_TURN_SIZE 3u
#define BE_COMMAND_SIZE 3u
#define BE_JOG_SIZE 12u
#define BE_RULE_SIZE 7u
#define BE_STATUS_SIZE 41u
#define BE_MAX_RECORDS 8u
#define BE_MAX_RULES 27u
#define BE_MAX_NAME_BYTES 48u
#define BE_MAX_FRAME 206u
#define BE_STATUS_FRAME 55u
#define BE_NO_TRACK 0u
#define BE_NO_LABEL 0u
#define BE_NO_HEADING 65535u
#define BE_PICKABLE 128u
#define BE_LENGTH_MASK 4095u
#define BE_OCCLUDED 4096u
#define BE_OBSTACLE 8192u
#define BE_BLOCKED 16384u
#define BE_ANY 0u
#define BE_REJECT_BIN 0u

enum be_type {
    BE_TYPE_SCENE = 1,
    BE_TYPE_TURN = 2,
    BE_TYPE_COMMAND = 3,
    BE_TYPE_STATUS = 4,
    BE_TYPE_NAME = 5
};

enum be_scene_flag {
    BE_SCENE_FLAG_PIXELS = 1,
    BE_SCENE_FLAG_LAST = 2,
    BE_SCENE_FLAG_UNTAUGHT = 4,
    BE_SCENE_FLAG_LABELS = 8,
    BE_SCENE_FLAG_NEEDS_BINS = 16,
    BE_SCENE_FLAG_ON_BELT = 32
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

enum be_halt {
    BE_HALT_NONE = 0,
    BE_HALT_BY_SCENE = 1,
    BE_HALT_WAITED = 2,
    BE_HALT_HOMING_BARRED = 3
};

enum be_outcome {
    BE_OUTCOME_PLACED = 0,
    BE_OUTCOME_MISSED = 1,
    BE_OUTCOME_ABORTED = 2,
    BE_OUTCOME_UNSURE = 3
};

enum be_pause {
    BE_PAUSE_NONE = 0,
    BE_PAUSE_STOPPED = 1,
    BE_PAUSE_RECORDED = 2,
    BE_PAUSE_FROZEN = 3,
    BE_PAUSE_OBSTRUCTED = 4,
    BE_PAUSE_CAMERA_MOVED = 5,
    BE_PAUSE_OUT_OF_FOCUS = 6,
    BE_PAUSE_WRONG_SCALE = 7,
    BE_PAUSE_BELT_CHANGING = 8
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
    BE_SIZE_M12 = 9,
    BE_SIZE_M1_6 = 10,
    BE_SIZE_M3_5 = 11,
    BE_SIZE_M7 = 12,
    BE_SIZE_M14 = 13,
    BE_SIZE_M16 = 14,
    BE_SIZE_M18 = 15,
    BE_SIZE_M20 = 16,
    BE_SIZE_M6X0_75 = 17,
    BE_SIZE_M8X1 = 18,
    BE_SIZE_M10X1 = 19,
    BE_SIZE_M10X1_25 = 20,
    BE_SIZE_M12X1_25 = 21,
    BE_SIZE_M12X1_5 = 22,
    BE_SIZE_M14X1_5 = 23,
    BE_SIZE_M16X1_5 = 24,
    BE_SIZE_M18X1_5 = 25,
    BE_SIZE_M20X1_5 = 26,
    BE_SIZE_NO2_56 = 27,
    BE_SIZE_NO3_48 = 28,
    BE_SIZE_NO4_40 = 29,
    BE_SIZE_NO5_40 = 30,
    BE_SIZE_NO6_32 = 31,
    BE_SIZE_NO8_32 = 32,
    BE_SIZE_NO10_24 = 33,
    BE_SIZE_NO12_24 = 34,
    BE_SIZE_IN1_4_20 = 35,
    BE_SIZE_IN5_16_18 = 36,
    BE_SIZE_IN3_8_16 = 37,
    BE_SIZE_IN7_16_14 = 38,
    BE_SIZE_IN1_2_13 = 39,
    BE_SIZE_NO2_64 = 40,
    BE_SIZE_NO3_56 = 41,
    BE_SIZE_NO4_48 = 42,
    BE_SIZE_NO5_44 = 43,
    BE_SIZE_NO6_40 = 44,
    BE_SIZE_NO8_36 = 45,
    BE_SIZE_NO10_32 = 46,
    BE_SIZE_NO12_28 = 47,
    BE_SIZE_IN1_4_28 = 48,
    BE_SIZE_IN5_16_24 = 49,
    BE_SIZE_IN3_8_24 = 50,
    BE_SIZE_IN7_16_20 = 51,
    BE_SIZE_IN1_2_20 = 52
};

/* BE_KIND_SCREW, BE_KIND_NUT or BE_KIND_WASHER. A kind of no family gives itself. */
static inline unsigned be_family_of(unsigned kind) {
    switch (kind) {
    case BE_KIND_SOCKET_CAP_SCREW: return BE_KIND_SCREW;
    case BE_KIND_HEX_BOLT: return BE_KIND_SCREW;
    case BE_KIND_PAN_HEAD_SCREW: return BE_KIND_SCREW;
    case BE_KIND_COUNTERSUNK_SCREW: return BE_KIND_SCREW;
    case BE_KIND_WOOD_SCREW: return BE_KIND_SCREW;
    case BE_KIND_HEX_NUT: return BE_KIND_NUT;
    case BE_KIND_LOCK_NUT: return BE_KIND_NUT;
    case BE_KIND_SQUARE_NUT: return BE_KIND_NUT;
    case BE_KIND_FLAT_WASHER: return BE_KIND_WASHER;
    case BE_KIND_SPRING_WASHER: return BE_KIND_WASHER;
    default: return kind;
    }
}

/* Initialises an array of strings; gaps are NULL. */
#define BE_PAUSE_NAMES { \
    [1] = "stopped", \
    [2] = "recorded", \
    [3] = "frozen", \
    [4] = "obstructed", \
    [5] = "camera_moved", \
    [6] = "out_of_focus", \
    [7] = "wrong_scale", \
    [8] = "belt_changing" }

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
    [9] = "M12", \
    [10] = "M1.6", \
    [11] = "M3.5", \
    [12] = "M7", \
    [13] = "M14", \
    [14] = "M16", \
    [15] = "M18", \
    [16] = "M20", \
    [17] = "M6x0.75", \
    [18] = "M8x1", \
    [19] = "M10x1", \
    [20] = "M10x1.25", \
    [21] = "M12x1.25", \
    [22] = "M12x1.5", \
    [23] = "M14x1.5", \
    [24] = "M16x1.5", \
    [25] = "M18x1.5", \
    [26] = "M20x1.5", \
    [27] = "#2-56", \
    [28] = "#3-48", \
    [29] = "#4-40", \
    [30] = "#5-40", \
    [31] = "#6-32", \
    [32] = "#8-32", \
    [33] = "#10-24", \
    [34] = "#12-24", \
    [35] = "1/4-20", \
    [36] = "5/16-18", \
    [37] = "3/8-16", \
    [38] = "7/16-14", \
    [39] = "1/2-13", \
    [40] = "#2-64", \
    [41] = "#3-56", \
    [42] = "#4-48", \
    [43] = "#5-44", \
    [44] = "#6-40", \
    [45] = "#8-36", \
    [46] = "#10-32", \
    [47] = "#12-28", \
    [48] = "1/4-28", \
    [49] = "5/16-24", \
    [50] = "3/8-24", \
    [51] = "7/16-20", \
    [52] = "1/2-20" }

#endif
