#include "conveyor.h"

#define PROOF FINE_LENGTH(10)

void conveyor_init(conveyor *self) {
    *self = (conveyor){.low_x = machine.tray_to.x, .high_x = machine.tray_from.x};
}

int32_t conveyor_speed(const be_receiver *table) {
    int32_t along = magnitude(table->velocity_x);
    return along >= SLOWEST_BELT && along > magnitude(table->velocity_y) ? table->velocity_x : 0;
}

/* With no part in full view, the camera only supposes that the belt runs on. */
static bool has_witness(const be_receiver *table) {
    for (const be_part *part = table->parts; part != table->parts + table->count; part++) {
        if (part->pickable || part->blocked) {
            return table->pause == BE_PAUSE_NONE;
        }
    }
    return false;
}

static void widen_stretch(conveyor *self, const be_receiver *table) {
    for (const be_part *part = table->parts; part != table->parts + table->count; part++) {
        int32_t x = clamp(from_hundredths(part->x), machine.tray_from.x, machine.tray_to.x);
        self->low_x = smaller(self->low_x, x);
        self->high_x = larger(self->high_x, x);
    }
}

void conveyor_take_scene(conveyor *self, const be_receiver *table, int32_t step_ms) {
    int32_t speed = conveyor_speed(table);
    widen_stretch(self, table);
    if (speed == 0) {
        self->travel = 0;
    } else if (has_witness(table)) {
        int32_t step = extrapolate(0, speed, step_ms);
        self->travel = clamp(self->travel + step, -PROOF, PROOF);
        self->is_proven |= magnitude(self->travel) == PROOF;
        outlet_advance(&self->beyond, step);
    }
}

/* The picture's edge may cut an obstacle, so the outlet begins a little before it. */
static void note_if_leaving(conveyor *self, const be_part *part, int32_t speed, uint32_t now_ms) {
    vector position = {from_hundredths(part->x), from_hundredths(part->y)};
    int32_t x_now = extrapolate(position.x, speed, elapsed_ms(now_ms, part->exposed_ms));
    int32_t high_end = self->high_x - machine.obstacle_room;
    int32_t low_end = self->low_x + machine.obstacle_room;
    if (speed > 0 && x_now > high_end) {
        outlet_note_obstacle(&self->beyond, (vector){larger(position.x, high_end), position.y}, speed);
    } else if (speed < 0 && x_now < low_end) {
        outlet_note_obstacle(&self->beyond, (vector){smaller(position.x, low_end), position.y}, speed);
    }
}

void conveyor_note_leaving_obstacles(conveyor *self, const be_receiver *table, uint32_t now_ms) {
    int32_t speed = conveyor_speed(table);
    if (!self->is_proven || speed == 0) {
        return;
    }
    for (const be_part *part = table->parts; part != table->parts + table->count; part++) {
        if (part->obstacle) {
            note_if_leaving(self, part, speed, now_ms);
        }
    }
}

bool conveyor_is_near_inlet(const conveyor *self, int32_t x, int32_t speed, int32_t room) {
    bool at_low_end = speed >= 0 && x < self->low_x + room;
    bool at_high_end = speed <= 0 && x > self->high_x - room;
    return at_low_end || at_high_end;
}
