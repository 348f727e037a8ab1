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

static void count_travel(conveyor *self, const be_receiver *table, int32_t step_ms) {
    int32_t speed = conveyor_speed(table);
    if (speed == 0) {
        self->travel = 0;
    } else if (has_witness(table)) {
        int32_t step = extrapolate(0, speed, step_ms);
        self->travel = clamp(self->travel + step, -PROOF, PROOF);
        self->is_proven |= magnitude(self->travel) == PROOF;
        self->speeds.lowest = smaller(self->speeds.lowest, speed);
        self->speeds.highest = larger(self->speeds.highest, speed);
        outlet_advance(&self->beyond, step);
    }
}

/* One that goes from the middle was taken away. The picture's edge may cut one, so it may go a little early. */
static void note_if_carried_out(conveyor *self, const rider *gone, uint32_t now_ms) {
    vector position = gone->position;
    int32_t x_now = extrapolate(position.x, self->speed, elapsed_ms(now_ms, gone->exposed_ms));
    int32_t high_end = self->high_x - machine.obstacle_room;
    int32_t low_end = self->low_x + machine.obstacle_room;
    if (self->speed > 0 && x_now > high_end) {
        outlet_note_obstacle(&self->beyond, (vector){larger(position.x, high_end), position.y}, self->speed);
    } else if (self->speed < 0 && x_now < low_end) {
        outlet_note_obstacle(&self->beyond, (vector){smaller(position.x, low_end), position.y}, self->speed);
    }
}

static void watch_obstacles(conveyor *self, const be_receiver *table) {
    if (self->speed == 0) { /* it may have set off since */
        self->speed = conveyor_speed(table);
    }
    for (const rider *one = self->obstacles; one != self->obstacles + self->obstacle_count; one++) {
        if (self->is_proven && !be_receiver_find(table, one->track_id)) {
            note_if_carried_out(self, one, table->exposed_ms);
        }
    }
    self->speed = conveyor_speed(table);
    self->obstacle_count = 0;
    for (const be_part *part = table->parts; part != table->parts + table->count; part++) {
        if (is_obstacle(part) && self->obstacle_count < WATCHED_OBSTACLES) {
            vector position = {from_hundredths(part->x), from_hundredths(part->y)};
            self->obstacles[self->obstacle_count++] = (rider){position, part->exposed_ms, part->track_id};
        }
    }
}

void conveyor_take_scene(conveyor *self, const be_receiver *table, int32_t step_ms) {
    widen_stretch(self, table);
    count_travel(self, table, step_ms);
    watch_obstacles(self, table);
}

void conveyor_lose_tracks(conveyor *self) {
    for (rider *one = self->obstacles; one != self->obstacles + self->obstacle_count; one++) {
        one->track_id = BE_NO_TRACK;
    }
}

bool conveyor_is_near_inlet(const conveyor *self, int32_t x, int32_t speed, int32_t room) {
    bool at_low_end = speed >= 0 && x < self->low_x + room;
    bool at_high_end = speed <= 0 && x > self->high_x - room;
    return at_low_end || at_high_end;
}
