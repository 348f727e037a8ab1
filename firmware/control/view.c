#include "view.h"

#define BELT_CHANGE FINE_SPEED(5)
#define SHORTEST_SILENCE_MS 200 /* that counts: frames come unevenly */
#define SHORTEST_ABSENCE_MS 800 /* in which someone could take a part away */
#define CLOCK_JITTER_MS 5       /* between the packets of one scene */
#define SAME_PLACE FINE_LENGTH(3)
#define FORGET_MS 10000u /* long before the clock wraps and makes an old scene young */

/* Since the scene before, something may have happened that no scene showed. */
static void note_doubt(view *self) {
    self->in_doubt = true;
    self->doubt_ms = self->table->exposed_ms;
}

/* The limit follows the camera's pace slowly, so that neither an early scene nor a lost one moves it far. */
static void notice_absence(view *self, int32_t gap_ms) {
    int32_t limit_ms = self->absence_ms ? self->absence_ms : 3 * gap_ms / 2;
    if (gap_ms > limit_ms) {
        note_doubt(self);
    }
    limit_ms = clamp(3 * gap_ms / 2, limit_ms - limit_ms / 16, limit_ms + limit_ms / 16);
    self->absence_ms = larger(SHORTEST_ABSENCE_MS, limit_ms);
}

/* The interval falls at once and rises slowly, so that a lost scene does not pass for a slow camera. */
static void learn_interval(view *self) {
    int32_t gap_ms = elapsed_ms(self->table->exposed_ms, self->exposed_ms);
    if (self->live && gap_ms > CLOCK_JITTER_MS) {
        int32_t longest_ms = self->interval_ms ? self->interval_ms + self->interval_ms / 4 : gap_ms;
        notice_absence(self, gap_ms);
        self->interval_ms = smaller(gap_ms, longest_ms);
    }
    self->exposed_ms = self->table->exposed_ms;
}

static bool is_running(const be_receiver *table) {
    return larger(magnitude(table->velocity_x), magnitude(table->velocity_y)) >= SLOWEST_BELT;
}

static void notice_belt_change(view *self) {
    const be_receiver *table = self->table;
    int32_t change = larger(magnitude(table->velocity_x - self->belt.x), magnitude(table->velocity_y - self->belt.y));
    bool may_change_unseen = table->pause == BE_PAUSE_OBSTRUCTED && view_is_moving(self);
    if (table->pause == BE_PAUSE_BELT_CHANGING || may_change_unseen || (table->count && change > BELT_CHANGE)) {
        note_doubt(self);
    }
}

/* Scenes that were missed count for nothing: the belt may have stood meanwhile. */
static int32_t watched_ms(const view *self) {
    int32_t gap_ms = elapsed_ms(self->table->exposed_ms, self->exposed_ms);
    return self->live && gap_ms > CLOCK_JITTER_MS ? smaller(gap_ms, self->interval_ms) : 0;
}

void view_init(view *self, const be_receiver *table) {
    *self = (view){.table = table};
    conveyor_init(&self->along_x);
}

void view_take_scene(view *self, bool finished, uint32_t now_ms) {
    const be_receiver *table = self->table;
    /* No gap is measured after so long a silence. And a doubt must outlast a pause, in which no claim is settled. */
    if (!self->live || (self->in_doubt && table->pause != BE_PAUSE_NONE)) {
        note_doubt(self);
    }
    if (!self->live) {
        conveyor_lose_tracks(&self->along_x);
    }
    int32_t step_ms = watched_ms(self);
    learn_interval(self);
    notice_belt_change(self);
    self->finished = finished;
    if (finished) {
        self->finished_ms = table->exposed_ms;
    }
    self->arrived_ms = now_ms;
    self->live = !table->in_pixels && !table->untaught;
    self->along_x.is_proven |= table->on_belt; /* a new calibration makes the camera forget */
    if (self->live) {
        conveyor_take_scene(&self->along_x, table, step_ms);
    }
    /* Only confirmed parts know the speed. An empty belt has not stopped because nothing shows it moving. */
    for (size_t i = 0; i < table->count && self->live; i++) {
        if (table->parts[i].pickable) {
            bool moving = is_running(table);
            self->belt = moving ? (vector){table->velocity_x, table->velocity_y} : (vector){0, 0};
            self->belt_has_run |= moving;
            return;
        }
    }
}

void view_expire(view *self, uint32_t now_ms) {
    if (!self->table->has_scene || now_ms - self->table->exposed_ms > FORGET_MS) {
        self->live = false;
    }
    if (now_ms - self->doubt_ms > FORGET_MS) {
        self->in_doubt = false;
    }
}

bool view_is_moving(const view *self) {
    return self->belt.x != 0 || self->belt.y != 0;
}

bool view_shows_motion(const view *self) {
    return view_is_moving(self) || is_running(self->table);
}

bool view_is_of_belt(const view *self) {
    return self->along_x.is_proven || view_shows_motion(self);
}

static bool is_heard(const view *self, uint32_t now_ms) {
    uint32_t silence_ms = (uint32_t)larger(SHORTEST_SILENCE_MS, 5 * self->interval_ms / 2);
    return self->table->pause == BE_PAUSE_NONE && now_ms - self->arrived_ms < silence_ms;
}

bool view_is_current(const view *self, uint32_t now_ms) {
    return self->live && is_heard(self, now_ms);
}

bool view_is_whole(const view *self) {
    return self->finished && (self->table->count >= self->table->in_view || self->table->count == BE_MAX_PARTS);
}

bool view_is_open(const view *self, uint32_t now_ms) {
    return self->table->has_scene && is_heard(self, now_ms) && view_is_whole(self);
}

bool view_is_after(const view *self, uint32_t exposed_ms) {
    return magnitude(elapsed_ms(self->exposed_ms, exposed_ms)) > CLOCK_JITTER_MS; /* the clock may have wrapped */
}

bool view_is_left_over(const view *self, const be_part *part) {
    return elapsed_ms(self->finished_ms, part->exposed_ms) > CLOCK_JITTER_MS;
}

bool view_has_doubt_since(const view *self, uint32_t exposed_ms) {
    return self->in_doubt && elapsed_ms(self->doubt_ms, exposed_ms) > CLOCK_JITTER_MS;
}

bool view_has_hidden_part(const view *self) {
    for (const be_part *part = self->table->parts; part != self->table->parts + self->table->count; part++) {
        if (part->occluded && !view_is_left_over(self, part) && is_on_tray(spot_of(part).position)) {
            return true;
        }
    }
    return false;
}

bool view_is_fresh(const view *self, uint32_t exposed_ms, uint32_t now_ms, uint32_t grace_ms) {
    uint32_t limit_ms = view_is_moving(self) ? BE_STALE_ON_BELT_MS : BE_STALE_ON_TRAY_MS;
    return self->live && now_ms - exposed_ms < limit_ms + grace_ms;
}

spot spot_of(const be_part *part) {
    return (spot){{from_hundredths(part->x), from_hundredths(part->y)}, part->exposed_ms};
}

vector view_predict(const view *self, spot seen, uint32_t at_ms) {
    int32_t ms = elapsed_ms(at_ms, seen.at_ms);
    return (vector){extrapolate(seen.position.x, self->belt.x, ms), extrapolate(seen.position.y, self->belt.y, ms)};
}

bool view_same_place(const view *self, spot a, spot b) {
    vector then = view_predict(self, a, b.at_ms);
    return magnitude(then.x - b.position.x) <= SAME_PLACE && magnitude(then.y - b.position.y) <= SAME_PLACE;
}
