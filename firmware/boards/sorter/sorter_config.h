/* Your sorter's pins and mechanics. Build with your own copy: boltseye firmware sorter --config my_config.h
 *
 * Millimetres, in the machine's frame: X to the right and Y away from you, from the tray's near left corner,
 * and Z up from the tray's surface to the gripper's tip. Decimals are allowed. */
#ifndef SORTER_CONFIG_H
#define SORTER_CONFIG_H

/* ---- Pins. PA9 and PA10 are the camera's, PA11 and PA12 the USB socket's, PA13 and PA14 the ST-Link's.
 *      INVERTED(pin) swaps high and low: use it on the DIR pin of a motor that turns the wrong way. ---- */

#define X_STEP_PIN PA(0)
#define X_DIR_PIN PA(1)
#define Y_STEP_PIN PA(2)
#define Y_DIR_PIN PA(3)
#define Z_STEP_PIN PA(4)
#define Z_DIR_PIN PA(5)
#define TURN_STEP_PIN PA(6)
#define TURN_DIR_PIN PA(7)
#define ENABLE_PIN INVERTED(PB(0)) /* of all four drivers */
#define GRIPPER_PIN PB(1)          /* to a MOSFET, for a magnet or a valve */
#define LAMP_PIN INVERTED(PC(13))  /* the board's own LED */

/* Normally closed, to ground: a broken wire then counts as pressed. */
#define X_HOME_PIN PB(12)
#define Y_HOME_PIN PB(13)
#define Z_HOME_PIN PB(14)
#define FAR_LIMITS_PIN PB(15) /* the switches at the far ends of X and Y, in series */
#define EMERGENCY_STOP_PIN PB(10)

#define BUTTON_PIN INVERTED(PB(11)) /* normally open, to ground */

#define CAMERA_BAUD 115200

/* ---- Motors: 200 steps a turn at 1/8 microstepping, and GT2 belts on 20-tooth pulleys ---- */

/* A step takes two ticks, which caps each speed below. Whole kHz, from 4 to 40. */
#define TICK_KHZ 20

/*           steps a turn, mm a turn, mm/s, mm/s2, lowest mm, highest mm */
#define X_AXIS AXIS(1600, 40, 250, 3000, -25, 260)
#define Y_AXIS AXIS(1600, 40, 250, 3000, -45, 145)
#define Z_AXIS AXIS(1600, 40, 200, 4000, 0, 30) /* the head travels at its highest */
#define TURN_AXIS AXIS(1600, 360, 720, 10000, -180, 180) /* degrees, counter-clockwise seen from above */

/* Each home switch clicks this far outside the travel: below lowest X and Y, above highest Z. */
#define HOME_SWITCH_GAP_MM 2

/* ---- Picking ---- */

/* Parts outside it are left alone. A belt runs through it, and may carry a chosen part further. */
#define TRAY_FROM MM(0, 0)
#define TRAY_TO MM(180, 100)

#define PRESS_MM 1.5 /* how far the sprung tip goes below the top of a part */
#define GRIP_MS 80
#define RELEASE_MS 60
#define DROP_HEADING_DEG 90
#define TRIES 2 /* for a part that stays where it was */

/* From the tip to a part of unknown height, such as a screw on its head: the gripper's radius, and 15 mm.
 * The bridge and the carriage must be higher than the tallest part can stand. */
#define OBSTACLE_ROOM_MM 18

/* Along Y: once the head is this near to a part, the gantry may hide the part from the camera.
 * A part that is hidden before then is given up. If your bridge lies along Y, give 300. */
#define GANTRY_HIDES_MM 50

/* The reject bin, then bins 1, 2, 3... */
#define BINS \
    MM(-15, -35), \
    MM(15, -35), MM(45, -35), MM(75, -35), MM(105, -35), MM(135, -35), MM(165, -35), \
    MM(15, 135), MM(45, 135), MM(75, 135), MM(105, 135), MM(135, 135), MM(165, 135)

/* In force until the camera sends a table, so always on a one-way link. The first rule that matches wins,
 * and a part that matches none is rejected. For M3 x 10 only: RULE(11, BE_KIND_HEX_BOLT, BE_SIZE_M3, 10)
 * For every nut: RULE(11, BE_KIND_NUT, BE_ANY, BE_ANY). For a label, with its number from be_labels.h:
 * LABEL_RULE(12, 40213) */
#define RULES \
    RULE(1, BE_KIND_SOCKET_CAP_SCREW, BE_ANY, BE_ANY), \
    RULE(2, BE_KIND_HEX_BOLT, BE_ANY, BE_ANY), \
    RULE(3, BE_KIND_PAN_HEAD_SCREW, BE_ANY, BE_ANY), \
    RULE(4, BE_KIND_COUNTERSUNK_SCREW, BE_ANY, BE_ANY), \
    RULE(5, BE_KIND_WOOD_SCREW, BE_ANY, BE_ANY), \
    RULE(6, BE_KIND_HEX_NUT, BE_ANY, BE_ANY), \
    RULE(7, BE_KIND_LOCK_NUT, BE_ANY, BE_ANY), \
    RULE(8, BE_KIND_SQUARE_NUT, BE_ANY, BE_ANY), \
    RULE(9, BE_KIND_FLAT_WASHER, BE_ANY, BE_ANY), \
    RULE(10, BE_KIND_SPRING_WASHER, BE_ANY, BE_ANY)

#endif
