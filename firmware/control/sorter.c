#include "sorter.h"

#include "choice.h"

#define JOG_SPEED FINE_SPEED(40)
#define BLINK_MS 125u
#define LONGEST_WAIT_MS 10000u /* for the camera; after that, nobody expects the machine to set out */

void sorter_init(sorter *self) {
    gantry_init(&self->head);
    be_session_init(&self->link, (uint32_t)machine.baud);
    bins_init(&self->bins);
    claims_init(&self->claims);
    button_init(&self->start_button);
    view_init(&self->seen, &self->link.receiver);
    self->picking = (pick){.head = &self->head, .seen = &self->seen, .bins = &self->bins};
    self->state = BE_STATE_UNHOMED;
    self->halt = BE_HALT_NONE;
    self->started = self->homing_waits = self->look_again = self->out_of_view = self->just_released = false;
    self->stream_id = 0;
}

/* ---- Orders, from the camera or the button. Each says whether it was accepted. ---- */

static void notice_fault(sorter *self) {
    if (self->head.fault != BE_FAULT_NONE && self->state != BE_STATE_FAULT) {
        self->state = BE_STATE_FAULT;
        self->halt = BE_HALT_NONE;
        self->started = false;
        pick_abandon(&self->picking);
    }
}

static bool reset(sorter *self) {
    if (self->state == BE_STATE_FAULT && gantry_reset(&self->head)) {
        self->state = BE_STATE_UNHOMED;
    }
    return self->state != BE_STATE_FAULT;
}

static bool may_home(const sorter *self) {
    if (self->state == BE_STATE_READY && self->seen.live) {
        return route_home_is_clear(&self->seen, gantry_position(&self->head));
    }
    bool at_rest = self->state == BE_STATE_UNHOMED || self->state == BE_STATE_READY;
    return at_rest && route_allows_blind_homing(&self->seen);
}

static void begin_homing(sorter *self) {
    /* X first leads round a tray. On a belt it would lead upstream, in the lane that the bridge hides. */
    homing_begin(&self->home, &self->head, view_is_of_belt(&self->seen));
    self->picking.knows_way_back = false;
    self->homing_waits = false;
    self->state = BE_STATE_HOMING;
}

static bool home(sorter *self) {
    if (may_home(self)) {
        self->ordered_ms = self->head.now_ms;
        begin_homing(self);
    }
    return self->state == BE_STATE_HOMING;
}

/* A running belt takes its obstacles away, so a start can wait for that. */
static bool start(sorter *self) {
    if (self->state == BE_STATE_UNHOMED && (may_home(self) || view_shows_motion(&self->seen))) {
        self->ordered_ms = self->head.now_ms;
        self->homing_waits = true;
        self->state = BE_STATE_HOMING;
    }
    self->started = self->state != BE_STATE_FAULT && self->state != BE_STATE_UNHOMED;
    return self->started;
}

static void stop(sorter *self) {
    self->started = false;
    if (self->state == BE_STATE_SORTING) {
        pick_withdraw(&self->picking);
    } else if (self->state == BE_STATE_HOMING) {
        gantry_brake(&self->head);
        self->state = BE_STATE_UNHOMED;
    } else if (self->state == BE_STATE_JOGGING) {
        gantry_brake(&self->head);
        self->jog_goal_stands = false;
    }
}

/* A stop that nobody asked for. The camera tells the user why. */
static void halt(sorter *self, uint8_t cause) {
    if (self->started || self->state == BE_STATE_HOMING || self->state == BE_STATE_JOGGING) {
        self->halt = cause;
    }
    stop(self);
}

/* Jogs add up, so that quick clicks lose nothing. One that would leave the travel is refused whole. */
static bool jog(sorter *self, const be_command *command) {
    const int32_t steps[AXIS_TURN] = {command->dx, command->dy, command->dz};
    int32_t goal[AXIS_TURN];
    bool adding = self->state == BE_STATE_JOGGING && self->jog_goal_stands;
    if (self->started || (self->state != BE_STATE_READY && !adding)) {
        return false;
    }
    for (int i = 0; i < AXIS_TURN; i++) {
        goal[i] = (adding ? self->jog_goal[i] : self->head.axes[i].position) + from_hundredths(steps[i]);
        if (goal[i] < machine.axes[i].low || goal[i] > machine.axes[i].high) {
            return false;
        }
    }
    for (int i = 0; i < AXIS_TURN; i++) {
        int32_t speed = smaller(JOG_SPEED, machine.axes[i].max_speed);
        axis_aim(&self->head.axes[i], (axis_goal){.order = AXIS_CHASE, .max_speed = speed, .position = goal[i]});
        self->jog_goal[i] = goal[i];
    }
    self->jog_goal_stands = true;
    self->picking.knows_way_back = false;
    self->state = BE_STATE_JOGGING;
    return true;
}

static bool take_bins(sorter *self, const be_command *command) {
    bool accepted = bins_replace(&self->bins, command->rules, command->rule_count);
    if (!accepted) {
        stop(self);
    }
    return accepted;
}

static bool obey(sorter *self, const be_command *command) {
    if (command->action != BE_ACTION_BINS) { /* the camera sends those by itself */
        self->halt = BE_HALT_NONE;
    }
    switch (command->action) {
    case BE_ACTION_BINS:
        return take_bins(self, command);
    case BE_ACTION_STOP:
        stop(self);
        return true;
    case BE_ACTION_START:
        return start(self);
    case BE_ACTION_HOME:
        return reset(self) && home(self);
    case BE_ACTION_JOG:
        return jog(self, command);
    }
    return false;
}

/* Clearing a fault moves nothing: starting takes a second press. */
static void obey_button(sorter *self) {
    self->halt = BE_HALT_NONE;
    if (self->state == BE_STATE_FAULT) {
        reset(self);
    } else if (self->state == BE_STATE_UNHOMED || self->state == BE_STATE_READY) {
        self->halt = start(self) ? BE_HALT_NONE : BE_HALT_HOMING_BARRED;
    } else {
        stop(self);
    }
}

/* ---- The link ---- */

/* A new program on the camera finds the machine at rest, however it was started, and with its own bins. */
static void take_restart(sorter *self) {
    self->stream_id = self->link.receiver.stream_id;
    self->seen.live = false;
    claims_forget_tracks(&self->claims);
    bins_init(&self->bins);
    self->halt = BE_HALT_NONE;
    stop(self);
}

/* A belt settles by itself. Every other pause needs someone to end it. */
static void note_if_unhindered(sorter *self) {
    uint8_t pause = self->link.receiver.pause;
    if (pause == BE_PAUSE_NONE || pause == BE_PAUSE_BELT_CHANGING) {
        self->unhindered_ms = self->head.now_ms;
    }
}

void sorter_feed(sorter *self, uint8_t byte, uint32_t waited_ms) {
    be_event event = be_session_feed(&self->link, byte, self->head.now_ms - waited_ms);
    notice_fault(self);
    if (self->link.receiver.stream_id != self->stream_id) {
        take_restart(self);
    }
    if (event == BE_EVENT_COMMAND) {
        self->link.refused = !obey(self, &self->link.command);
    } else if (event == BE_EVENT_PARTS || event == BE_EVENT_SCENE) {
        if (self->link.receiver.pause == BE_PAUSE_STOPPED) { /* how Stop comes on one wire */
            halt(self, BE_HALT_BY_SCENE);
        }
        view_take_scene(&self->seen, event == BE_EVENT_SCENE, self->head.now_ms);
        if (self->state == BE_STATE_SORTING) { /* the pick must not steer homing or a jog */
            pick_take_scene(&self->picking);
            note_if_unhindered(self);
        }
        self->look_again = true;
    }
}

size_t sorter_reply(sorter *self) {
    const axis *axes = self->head.axes;
    notice_fault(self);
    be_status status = {
        .x = axes[AXIS_X].position / FINE_PER_HUNDREDTH,
        .y = axes[AXIS_Y].position / FINE_PER_HUNDREDTH,
        .z = axes[AXIS_Z].position / FINE_PER_HUNDREDTH,
        .track_id = self->picking.target ? self->picking.target->result.track_id : BE_NO_TRACK,
        .state = self->state,
        .fault = self->head.fault,
        .halt = self->halt,
    };
    return be_session_reply(&self->link, &status, self->head.now_ms);
}

/* ---- Sorting ---- */

/* A bridge along Y hides parts from over a bin. The first scene decides: what hides one later is not the gantry. */
static void check_if_out_of_view(sorter *self) {
    bool is_first_look = self->just_released && self->seen.finished &&
                         elapsed_ms(self->seen.exposed_ms, self->picking.stage_began_ms) > 0;
    if (is_first_look) {
        self->just_released = false;
        self->out_of_view = !view_is_current(&self->seen, self->head.now_ms) || !view_has_hidden_part(&self->seen);
    }
}

/* A head that has stood over a belt knows nothing of the lane that its bridge hid, until it has parked. */
static bool must_leave_belt(const sorter *self) {
    bool has_parked = self->out_of_view && gantry_arrived(&self->head);
    return view_is_of_belt(&self->seen) && !has_parked;
}

static void pick_next(sorter *self) {
    vector head = gantry_position(&self->head);
    const be_part *part = choose_part(&self->seen, &self->claims, &self->bins, head, self->head.now_ms);
    bool lacks_bins = self->link.receiver.needs_bins && !bins_are_the_cameras(&self->bins);
    bool may_set_out = part && !lacks_bins && !must_leave_belt(self);
    claim *target = may_set_out ? claims_take(&self->claims, &self->seen, part) : NULL;
    check_if_out_of_view(self);
    if (target) {
        pick_begin(&self->picking, target, part);
    } else if (!self->out_of_view) {
        self->out_of_view = pick_park(&self->picking);
    }
    self->look_again = false;
}

static void sort(sorter *self) {
    if (self->picking.stage != PICK_IDLE) {
        self->just_released = self->picking.stage == PICK_RELEASE;
        self->out_of_view = self->just_released;
        self->look_again = true;
        pick_continue(&self->picking);
    } else if (!self->started) {
        self->state = BE_STATE_READY;
    } else if (self->look_again && pick_go_back(&self->picking)) {
        self->look_again = false;
    } else if (self->look_again) {
        pick_next(self);
    }
}

/* Whoever mends a wire or the camera, or clears the tray, does not expect the head to set out at that moment. */
static void stop_if_long_hindered(sorter *self) {
    if (self->started && self->head.now_ms - self->unhindered_ms > LONGEST_WAIT_MS) {
        halt(self, BE_HALT_WAITED);
    }
}

/* Whoever starts the machine relies on the camera, so its homing waits for a scene that would show a danger. */
static void await_scene(sorter *self) {
    bool is_open = view_is_open(&self->seen, self->head.now_ms);
    bool is_barred = !route_allows_blind_homing(&self->seen);
    bool stays_barred = is_open && !view_shows_motion(&self->seen);
    if (is_open && !is_barred) {
        begin_homing(self);
    } else if (stays_barred || self->head.now_ms - self->ordered_ms > LONGEST_WAIT_MS) {
        bool is_paused = self->link.receiver.pause != BE_PAUSE_NONE;
        halt(self, is_barred && !is_paused ? BE_HALT_HOMING_BARRED : BE_HALT_WAITED);
    }
}

static bool must_interrupt_homing(const sorter *self) {
    const homing *home = &self->home;
    if (!self->seen.live || !homing_travels(home)) {
        return false;
    }
    if (self->link.receiver.pause == BE_PAUSE_OBSTRUCTED) {
        return true;
    }
    return homing_crosses_belt(home) && route_interrupts_homing(&self->seen, homing_way_across(home, &self->head));
}

static void carry_on(sorter *self) {
    switch (self->state) {
    case BE_STATE_HOMING:
        if (self->homing_waits) {
            await_scene(self);
        } else if (must_interrupt_homing(self)) {
            gantry_brake(&self->head);
            self->homing_waits = true;
        } else {
            homing_continue(&self->home, &self->head);
            self->state = self->head.homed ? BE_STATE_READY : BE_STATE_HOMING;
        }
        break;
    case BE_STATE_JOGGING:
        self->state = gantry_arrived(&self->head) ? BE_STATE_READY : BE_STATE_JOGGING;
        break;
    case BE_STATE_SORTING:
        stop_if_long_hindered(self);
        sort(self);
        break;
    }
    if (self->state == BE_STATE_READY && self->started) {
        claims_forgive(&self->claims);
        pick_withdraw(&self->picking); /* a jog may have left the head low */
        self->unhindered_ms = self->head.now_ms;
        self->state = BE_STATE_SORTING;
    }
}

bool sorter_think(sorter *self) {
    uint32_t now_ms = self->head.now_ms;
    if (now_ms == self->head.alive_ms) {
        return false;
    }
    self->head.alive_ms = now_ms;
    notice_fault(self);
    if (button_was_pressed(&self->start_button, gantry_senses(&self->head, IN_BUTTON), now_ms)) {
        obey_button(self);
    }
    view_expire(&self->seen, now_ms);
    claims_review(&self->claims, &self->seen, &self->link);
    carry_on(self);

    bool may_move = self->state != BE_STATE_UNHOMED && self->state != BE_STATE_READY;
    self->head.lamp = self->state == BE_STATE_FAULT ? now_ms / BLINK_MS % 2 == 0 : may_move;
    return true;
}
