/* A libFuzzer harness for the parser and the controller together. Its input is a script: a byte that picks
 * a step, a byte of argument, and for some steps that many bytes more. What must never happen is checked
 * every millisecond. */
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())
#define LONGEST_RUN_MS 8000

enum { NOISE, PACKET, SCENE, COMMAND, TURN, TRAY, WAIT, FILM, SWITCHES, RESTART, STEP_COUNT };

static bench rig, homed_rig; /* the second is only ever copied back, so its pointers hold */
static uint32_t session_id;
static uint16_t command_number;
static uint8_t scene[BE_MAX_FRAME];
static size_t scene_length;
static int32_t left_ms;

static void feed(const uint8_t *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        sorter_feed(&rig.firmware, bytes[i], 0);
    }
}

/* A fuzzer cannot guess a CRC. */
static void send_sealed(const uint8_t *packet, size_t length) {
    uint8_t frame[256];
    memcpy(frame + BE_PACKET_OFFSET, packet, length);
    feed(frame, be_frame_seal(frame, length));
}

static void send_body(uint8_t type, const uint8_t *body, size_t length) {
    uint8_t packet[256] = {type, BE_VERSION};
    be_put_u32(packet + 2, session_id);
    memcpy(packet + BE_HEADER_SIZE, body, length);
    send_sealed(packet, BE_HEADER_SIZE + length);
}

static void send_command(const uint8_t *action, size_t length) {
    uint8_t body[256];
    be_put_u16(body, ++command_number);
    memcpy(body + 2, action, length);
    send_body(BE_TYPE_COMMAND, body, 2 + length);
}

static void send_turn(bool hello, uint8_t result_number) {
    send_body(BE_TYPE_TURN, (uint8_t[]){hello, 8, result_number}, BE_TURN_SIZE);
}

/* A scene that is likely to be picked from: the belt's speed, then four bytes for each part. */
static void lay_tray(const uint8_t *bytes, size_t length) {
    memset(scene, 0, sizeof scene);
    scene[0] = BE_SCENE_FLAG_LAST;
    be_put_u16(scene + 3, (uint16_t)(length > 0 ? (int8_t)bytes[0] * 20 : 0));
    be_put_u16(scene + 11, UINT16_MAX);
    scene_length = BE_SCENE_SIZE;
    for (size_t at = 1; at + 4 <= length && at < 4 * BE_MAX_RECORDS; at += 4, scene_length += BE_RECORD_SIZE) {
        uint8_t *record = scene + scene_length;
        record[0] = bytes[at];
        record[2] = bytes[at] % 12;
        record[5] = bytes[at + 1] ^ BE_PICKABLE;
        be_put_u16(record + 6, (uint16_t)(bytes[at + 2] * 75));
        be_put_u16(record + 8, (uint16_t)(bytes[at + 3] * 42));
        be_put_u16(record + 10, (uint16_t)(bytes[at + 1] * 257));
    }
}

static void check_motion(const int32_t *speeds_before, bool was_homed) {
    const gantry *head = &rig.firmware.head;
    pick_stage stage = rig.firmware.picking.stage;
    if (!was_homed || !head->homed || head->fault != BE_FAULT_NONE) {
        return;
    }
    for (int i = 0; i < AXIS_COUNT; i++) {
        const axis *one = &head->axes[i];
        REQUIRE(one->position >= one->config->low && one->position <= one->config->high);
        REQUIRE(magnitude(one->speed) <= one->config->max_speed);
        REQUIRE(magnitude(one->speed - speeds_before[i]) <= one->config->max_accel);
        REQUIRE(magnitude(one->phase) <= 2 * one->phase_per_step); /* the motor keeps up */
    }
    if (stage == PICK_APPROACH || stage == PICK_LEAVE || stage == PICK_CARRY) {
        REQUIRE(head->axes[AXIS_Z].position == machine.axes[AXIS_Z].high);
    }
    REQUIRE(head->gripping == (stage >= PICK_GRIP && stage <= PICK_CARRY));
}

static void run_a_millisecond(void) {
    const sorter *firmware = &rig.firmware;
    const bench_panel before = rig.panel;
    bool was_homed = firmware->head.homed, had_fault = firmware->head.fault != BE_FAULT_NONE;
    int32_t speeds[AXIS_COUNT];
    for (int i = 0; i < AXIS_COUNT; i++) {
        speeds[i] = firmware->head.axes[i].speed;
    }
    while (bench_run_until(&rig, before.ticks + machine.ticks_per_ms)) {
    }
    check_motion(speeds, was_homed);
    REQUIRE(firmware->state == BE_STATE_SORTING || firmware->picking.stage == PICK_IDLE);
    if (had_fault || !firmware->head.enabled) {
        REQUIRE(rig.panel.pulses == before.pulses && !(rig.panel.outputs & (BIT(OUT_GRIPPER) | BIT(OUT_ENABLE))));
    }
    if (rig.panel.forced_on & BIT(IN_EMERGENCY_STOP)) {
        REQUIRE(rig.panel.fault != BE_FAULT_NONE);
    }
    if (rig.panel.claims != before.claims) {
        REQUIRE(firmware->started && firmware->head.homed && !firmware->link.receiver.in_pixels);
        REQUIRE(!firmware->link.receiver.untaught);
        REQUIRE(rig.panel.claimed_age_ms >= 0 && rig.panel.claimed_age_ms < (int32_t)BE_STALE_ON_TRAY_MS);
        REQUIRE(!view_is_moving(&firmware->seen) || rig.panel.claimed_age_ms < (int32_t)BE_STALE_ON_BELT_MS);
    }
    rig.from_sorter.taken = rig.from_sorter.arrived;
}

static void wait(int32_t ms) {
    for (; ms > 0 && left_ms > 0; ms--, left_ms--) {
        run_a_millisecond();
    }
}

static void take_step(int step, uint8_t argument, const uint8_t *bytes, size_t length) {
    switch (step) {
    case NOISE:
        feed(bytes, length);
        break;
    case PACKET:
        if (length > 0) {
            send_sealed(bytes, length);
        }
        break;
    case SCENE:
        send_body(BE_TYPE_SCENE, bytes, length);
        break;
    case COMMAND:
        send_command(bytes, length);
        break;
    case TURN:
        send_turn(length == 0, length > 0 ? bytes[0] : 0);
        break;
    case TRAY:
        lay_tray(bytes, length);
        send_body(BE_TYPE_SCENE, scene, scene_length);
        break;
    case WAIT:
        wait(argument * 4);
        break;
    case FILM:
        for (int frame = 0; frame < argument % 32 && left_ms > 0; frame++) {
            send_body(BE_TYPE_SCENE, scene, scene_length);
            wait(100);
        }
        break;
    case SWITCHES:
        rig.panel.forced_on = argument % BIT(IN_COUNT);
        rig.panel.stalled = argument >= 192;
        break;
    case RESTART:
        if (argument % 2) {
            bench_restart(&rig);
        } else {
            session_id++;
        }
        break;
    }
}

/* Homed and in a session, with a clock that is about to wrap. */
static void prepare(void) {
    rig.panel.steps[AXIS_Z] = 100;
    bench_restart(&rig);
    rig.firmware.head.now_ms = rig.firmware.head.alive_ms = UINT32_MAX - 3000;
    send_turn(true, 0);
    send_command((uint8_t[]){BE_ACTION_HOME}, 1);
    left_ms = 2500;
    wait(left_ms);
    REQUIRE(rig.firmware.state == BE_STATE_READY);
    homed_rig = rig;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    session_id = 1;
    if (homed_rig.panel.ticks == 0) {
        prepare();
    }
    rig = homed_rig;
    command_number = 1;
    left_ms = LONGEST_RUN_MS;
    lay_tray(data, 0);
    for (size_t at = 0; at + 2 <= size;) {
        int step = data[at] % STEP_COUNT;
        size_t length = step <= TRAY ? data[at + 1] % 128u : 0;
        length = length < size - at - 2 ? length : size - at - 2;
        take_step(step, data[at + 1], data + at + 2, length);
        at += 2 + length;
    }
    return 0;
}
