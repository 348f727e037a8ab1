#include "bench.h"

size_t bench_size(void) {
    return sizeof(bench);
}

const machine_config *bench_machine(void) {
    return &machine;
}

int32_t bench_stale_ms(bool on_belt) {
    return (int32_t)(on_belt ? BE_STALE_ON_BELT_MS : BE_STALE_ON_TRAY_MS);
}

/* ---- The two wires ---- */

static size_t wire_send(bench_wire *wire, const uint8_t *bytes, size_t length) {
    size_t count = 0;
    for (; count < length && wire->sent - wire->taken < BENCH_WIRE_SIZE; count++) {
        wire->bytes[wire->sent++ % BENCH_WIRE_SIZE] = bytes[count];
    }
    return count;
}

static void wire_tick(bench_wire *wire) {
    int32_t per_byte = (int32_t)BE_BITS_PER_BYTE * 1000 * machine.ticks_per_ms;
    wire->progress = wire->arrived == wire->sent ? 0 : wire->progress + machine.baud;
    for (; wire->progress >= per_byte && wire->arrived != wire->sent; wire->progress -= per_byte) {
        wire->arrived++;
    }
}

static bool wire_take(bench_wire *wire, uint8_t *byte) {
    if (wire->taken == wire->arrived) {
        return false;
    }
    *byte = wire->bytes[wire->taken++ % BENCH_WIRE_SIZE];
    return true;
}

size_t bench_write(bench *self, const uint8_t *bytes, size_t length) {
    return wire_send(&self->to_sorter, bytes, length);
}

size_t bench_read(bench *self, uint8_t *bytes, size_t room) {
    size_t count = 0;
    while (count < room && wire_take(&self->from_sorter, bytes + count)) {
        count++;
    }
    return count;
}

/* ---- Motors and switches ---- */

static int32_t steps_at(int number, int32_t position) {
    const axis_config *config = &machine.axes[number];
    return (int32_t)((int64_t)position * config->steps_per_turn / config->travel_per_turn);
}

static uint32_t read_switches(const bench *self) {
    const int32_t *at = self->panel.steps, *home = self->home_steps, *far = self->far_steps;
    uint32_t pressed = (uint32_t)(at[AXIS_X] <= home[AXIS_X]) << (IN_HOME + AXIS_X) |
                       (uint32_t)(at[AXIS_Y] <= home[AXIS_Y]) << (IN_HOME + AXIS_Y) |
                       (uint32_t)(at[AXIS_Z] >= home[AXIS_Z]) << (IN_HOME + AXIS_Z) |
                       (uint32_t)(at[AXIS_X] >= far[AXIS_X] || at[AXIS_Y] >= far[AXIS_Y]) << IN_FAR_LIMITS;
    return (pressed | self->panel.forced_on) & ~self->panel.forced_off;
}

/* As a driver does: a step on each rising edge, the way that DIR pointed before it, and only while enabled. */
static void drive_motors(bench_panel *panel, uint32_t outputs) {
    uint32_t before = panel->outputs, rising = outputs & ~before;
    for (int i = 0; i < AXIS_COUNT && rising; i++) {
        if (rising & BIT(OUT_STEP + i)) {
            panel->pulses++;
            if (before & BIT(OUT_ENABLE)) {
                panel->steps[i] += before & BIT(OUT_FORWARD + i) ? 1 : -1;
            }
        }
    }
    panel->outputs = outputs;
}

/* ---- The firmware ---- */

void bench_restart(bench *self) {
    int32_t gap = machine.home_switch_gap;
    for (int i = AXIS_X; i <= AXIS_Y; i++) {
        self->home_steps[i] = steps_at(i, machine.axes[i].low - gap);
        self->far_steps[i] = steps_at(i, machine.axes[i].high + gap);
    }
    self->home_steps[AXIS_Z] = steps_at(AXIS_Z, machine.axes[AXIS_Z].high + gap);
    self->from_sorter.sent = self->from_sorter.arrived;
    self->to_sorter.taken = self->to_sorter.arrived;
    sorter_init(&self->firmware);
    self->panel.state = self->firmware.state;
    self->panel.fault = self->firmware.head.fault;
}

static void run_main_loop(bench *self) {
    sorter *firmware = &self->firmware;
    uint8_t byte;
    while (wire_take(&self->to_sorter, &byte)) {
        sorter_feed(firmware, byte, 0);
    }
    wire_send(&self->from_sorter, firmware->link.reply, sorter_reply(firmware));
    const claim *target = firmware->picking.target;
    if (sorter_think(firmware) && !target && firmware->picking.target) {
        target = firmware->picking.target;
        self->panel.claims++;
        self->panel.claimed_track = target->result.track_id;
        self->panel.claimed_age_ms = elapsed_ms(firmware->head.now_ms, target->place.at_ms);
    }
}

bool bench_run_until(bench *self, int64_t ticks) {
    bench_panel *panel = &self->panel;
    uint32_t outputs = panel->outputs;
    int32_t claims = panel->claims;
    bool eventful = false;
    for (; panel->ticks < ticks && !eventful; panel->ticks++) {
        wire_tick(&self->to_sorter);
        wire_tick(&self->from_sorter);
        drive_motors(panel, gantry_tick(&self->firmware.head, read_switches(self)));
        if (panel->stalled) {
            self->to_sorter.taken = self->to_sorter.arrived;
        } else {
            run_main_loop(self);
        }
        eventful = panel->claims != claims || (panel->outputs ^ outputs) & BIT(OUT_GRIPPER);
    }
    panel->state = self->firmware.state;
    panel->fault = self->firmware.head.fault;
    return eventful;
}
