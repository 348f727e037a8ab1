#include "pick.h"

#include "choice.h"

/* A few lost packets do not end a pick that began on a fresh scene. */
#define GRACE_MS 750u

static void enter(pick *self, pick_stage stage) {
    self->stage = stage;
    self->keeps_pace = false;
    self->stage_began_ms = self->head->now_ms;
}

static void raise_head(pick *self) {
    axis_go(&self->head->axes[AXIS_Z], machine.axes[AXIS_Z].high);
}

static void chase_along(axis *one, int32_t position, int32_t speed, uint32_t at_ms) {
    axis_aim(one, (axis_goal){AXIS_CHASE, one->config->max_speed, position, speed, at_ms});
}

/* The goal is where the part lay when the frame was exposed, moving with the belt ever since. */
static void chase(pick *self) {
    spot place = self->target->place;
    chase_along(&self->head->axes[AXIS_X], place.position.x, self->seen->belt.x, place.at_ms);
    if (!self->y_waits) {
        chase_along(&self->head->axes[AXIS_Y], place.position.y, self->seen->belt.y, place.at_ms);
    }
}

/* To the drop heading, the shorter way round. */
static int32_t turn_for(const be_part *part) {
    const int32_t circle = FINE_LENGTH(360);
    if (part->heading_cdeg == BE_NO_HEADING) {
        return 0;
    }
    int32_t turn = (machine.drop_heading - from_hundredths(part->heading_cdeg) + 2 * circle) % circle;
    return turn > circle / 2 ? turn - circle : turn;
}

static void learn(pick *self, const be_part *part) {
    self->target->place = spot_of(part);
    self->target->result = (be_result){.track_id = part->track_id,
                                       .kind = part->kind,
                                       .size = part->size,
                                       .label = part->label,
                                       .length_dmm = part->length_dmm,
                                       .bin = bins_look_up(self->bins, part)};
    int32_t top = 2 * part->height_dmm * (FINE / 10);
    self->grip_height = clamp(top - machine.press, machine.axes[AXIS_Z].low, machine.axes[AXIS_Z].high);
    self->turn = turn_for(part);
    self->load = route_load(part);
}

static vector target_position(const pick *self) {
    return view_predict(self->seen, self->target->place, self->head->now_ms);
}

static route approach_route(const pick *self) {
    return route_between(self->seen, gantry_position(self->head), target_position(self), 0);
}

void pick_begin(pick *self, claim *target, const be_part *part) {
    self->target = target;
    self->set_out_ms = self->head->now_ms;
    self->mentioned_ms = part->exposed_ms;
    self->way = approach_route(self);
    self->came_from = gantry_position(self->head);
    self->came_round_corner = self->way == ROUTE_CORNER;
    self->knows_way_back = !is_on_tray(self->came_from) && !view_is_moving(self->seen);
    self->y_waits = true;
    self->near = false;
    self->blocked = false;
    learn(self, part);
    chase(self);
    axis_brake(&self->head->axes[AXIS_Y]);
    axis_go(&self->head->axes[AXIS_TURN], 0);
    enter(self, PICK_APPROACH);
}

/* Whether the frame shows the target as it was while the gantry could not yet hide it. */
static bool was_in_the_open(const pick *self, uint32_t exposed_ms) {
    bool after_setting_out = elapsed_ms(exposed_ms, self->set_out_ms) >= 0;
    return after_setting_out && (!self->near || elapsed_ms(exposed_ms, self->near_ms) < 0);
}

/* It takes two frames, since one may be a flicker. */
static bool stays_blocked(const pick *self, const be_part *part) {
    return self->blocked && part->blocked && part->exposed_ms != self->mentioned_ms;
}

static bool is_lost(const pick *self, const be_part *part) {
    const view *seen = self->seen;
    if (!part) { /* a belt takes it out of view: then what was last seen of it must do */
        return !view_is_moving(seen) || is_on_tray(target_position(self));
    }
    bool hidden = part->occluded && was_in_the_open(self, part->exposed_ms);
    bool moved = !view_same_place(seen, self->target->place, spot_of(part));
    return hidden || moved || part->obstacle || stays_blocked(self, part);
}

static route carrying_route(const pick *self, vector from) {
    return route_between(self->seen, machine.bins[self->target->result.bin], from, self->load);
}

/* An obstacle may become known only after the head has set out. */
static bool is_barred(pick *self) {
    bool cannot_carry = carrying_route(self, target_position(self)) == ROUTE_NONE;
    self->way = approach_route(self);
    return cannot_carry || self->way == ROUTE_NONE || (self->way == ROUTE_CORNER && !self->y_waits);
}

static bool knows_belt_runs(const view *seen) {
    return seen->table->pause == BE_PAUSE_NONE && conveyor_speed(seen->table) != 0;
}

void pick_take_scene(pick *self) {
    const view *seen = self->seen;
    if (self->keeps_pace && !knows_belt_runs(seen)) {
        axis_brake(&self->head->axes[AXIS_X]);
        self->keeps_pace = false;
    }
    if (self->stage == PICK_IDLE && seen->table->pause == BE_PAUSE_OBSTRUCTED && !gantry_arrived(self->head)) {
        pick_withdraw(self); /* on its way to park */
    }
    if (self->stage != PICK_APPROACH && self->stage != PICK_DESCEND) {
        return;
    }
    if (!seen->live || seen->table->pause != BE_PAUSE_NONE) {
        pick_withdraw(self);
        return;
    }
    const be_part *part = be_receiver_find(seen->table, self->target->result.track_id);
    if (is_lost(self, part) || is_barred(self)) {
        self->target->misses++; /* or a part that is lost in every approach would be chased for ever */
        pick_withdraw(self);
        return;
    }
    self->mentioned_ms = part ? part->exposed_ms : seen->table->exposed_ms;
    /* Once the gantry is near, its own edge may pass for a neighbour. */
    self->blocked = part && part->blocked && was_in_the_open(self, part->exposed_ms);
    if (part && part->pickable && is_on_tray(spot_of(part).position)) {
        learn(self, part);
    }
    chase(self);
}

static bool must_stay(const pick *self) {
    uint8_t pause = self->seen->table->pause;
    return pause == BE_PAUSE_OBSTRUCTED || pause == BE_PAUSE_BELT_CHANGING;
}

bool pick_go_back(pick *self) {
    vector head = gantry_position(self->head);
    if (head.y == self->came_from.y) { /* the corner may itself lie over the tray */
        self->came_round_corner = false;
    }
    vector place = {self->came_round_corner ? head.x : self->came_from.x, self->came_from.y};
    if (!is_on_tray(head) || view_is_moving(self->seen) || !route_back_is_clear(self->seen, head, place)) {
        self->knows_way_back = false;
    }
    if (self->knows_way_back && !must_stay(self)) {
        gantry_go(self->head, place);
    }
    return self->knows_way_back;
}

/* X runs with the belt for as long as Y takes. */
static void keep_pace(pick *self, int32_t to_y) {
    vector head = gantry_position(self->head);
    int32_t belt = conveyor_speed(self->seen->table);
    int32_t x = extrapolate(head.x, belt, axis_travel_ms(&machine.axes[AXIS_Y], to_y - head.y));
    const axis_config *along = &machine.axes[AXIS_X];
    axis_goal pace = {.order = AXIS_CHASE,
                      .max_speed = smaller(magnitude(belt), along->max_speed),
                      .position = clamp(x, along->low, along->high)};
    axis_aim(&self->head->axes[AXIS_X], pace);
    self->keeps_pace = true;
}

bool pick_park(pick *self) {
    vector head = gantry_position(self->head), parking;
    if (must_stay(self)) {
        return false;
    }
    if (route_to_parking(self->seen, head, &parking)) {
        gantry_go(self->head, parking);
        return true;
    }
    if (route_to_flee(self->seen, head, self->head->now_ms, &parking.y)) {
        axis_go(&self->head->axes[AXIS_Y], parking.y);
        if (knows_belt_runs(self->seen)) {
            keep_pace(self, parking.y);
        }
        return true;
    }
    return false;
}

static void end_claim(pick *self, claim_stage stage) {
    if (self->target) {
        claim_end(self->target, stage, self->head->now_ms);
        self->target = NULL;
    }
}

static void give_up(pick *self) {
    end_claim(self, CLAIM_ABORTED);
    gantry_brake(self->head);
    raise_head(self);
    enter(self, PICK_WITHDRAW);
}

void pick_withdraw(pick *self) {
    if (self->stage < PICK_GRIP) {
        give_up(self);
    }
}

void pick_abandon(pick *self) {
    self->knows_way_back = false;
    end_claim(self, self->stage == PICK_RELEASE ? CLAIM_DROPPED : CLAIM_ABORTED);
    enter(self, PICK_IDLE);
}

/* On a direct way, Y sets out in time to arrive with X. Round a corner, it waits until X is there. */
static bool is_time_for_y(const pick *self, vector gap) {
    if (self->way == ROUTE_CORNER) {
        return axis_arrived(&self->head->axes[AXIS_X]);
    }
    return magnitude(gap.x) / machine.axes[AXIS_X].max_speed <= axis_travel_ms(&machine.axes[AXIS_Y], gap.y);
}

static void close_in(pick *self) {
    vector head = gantry_position(self->head), part = target_position(self);
    vector gap = {part.x - head.x, part.y - head.y};
    bool too_soon = route_is_at_inlet(self->seen, part, self->load) || route_lags_at_inlet(self->seen, head, part);
    if (self->y_waits && is_time_for_y(self, gap) && !too_soon) {
        self->y_waits = false;
        chase(self);
    }
    bool waits_beside_tray = self->y_waits && is_beside_tray(head);
    if (!self->near && !waits_beside_tray && magnitude(gap.y) < machine.gantry_hides) {
        self->near = true;
        self->near_ms = self->head->now_ms;
    }
}

/* While no scenes came, someone may have taken the part, and now the head hides its place. */
static void descend_if_sure(pick *self) {
    if (view_has_doubt_since(self->seen, self->target->place.at_ms)) {
        pick_withdraw(self);
        return;
    }
    self->spent_ms = self->seen->exposed_ms;
    axis_go(&self->head->axes[AXIS_Z], self->grip_height);
    enter(self, PICK_DESCEND);
}

/* One scene allows one descent. Between slow frames, the next may bring news of a hand. */
static bool has_news(const pick *self, uint32_t now_ms) {
    return view_is_current(self->seen, now_ms) && view_is_after(self->seen, self->spent_ms);
}

static void approach(pick *self) {
    uint32_t now_ms = self->head->now_ms;
    close_in(self);
    if (!view_is_fresh(self->seen, self->mentioned_ms, now_ms, GRACE_MS) ||
        !can_grip(self->seen, self->target->place, now_ms)) {
        pick_withdraw(self);
    } else if (!self->y_waits && gantry_arrived(self->head) && has_news(self, now_ms)) {
        descend_if_sure(self);
    }
}

static void carry(pick *self) {
    gantry_go(self->head, machine.bins[self->target->result.bin]);
    axis_go(&self->head->axes[AXIS_TURN], self->turn);
    enter(self, PICK_CARRY);
}

static bool may_carry_directly(const pick *self) {
    vector bin = machine.bins[self->target->result.bin];
    return self->way == ROUTE_DIRECT && !route_passes_inlet(self->seen, gantry_position(self->head), bin, self->load);
}

/* An obstacle may have come since the descent. */
static void leave(pick *self) {
    vector head = gantry_position(self->head);
    int32_t bin_y = machine.bins[self->target->result.bin].y;
    self->way = carrying_route(self, head);
    if (may_carry_directly(self)) {
        carry(self);
    } else if (self->way != ROUTE_NONE || route_out_is_clear(self->seen, head, bin_y, self->load, self->head->now_ms)) {
        axis_go(&self->head->axes[AXIS_Y], bin_y);
        enter(self, PICK_LEAVE);
    } else {
        self->head->gripping = false;
        enter(self, PICK_LET_FALL);
    }
}

/* The head turns to its bin as soon as it may. An obstacle may have come while it was leaving. */
static void go_on_leaving(pick *self) {
    if (axis_arrived(&self->head->axes[AXIS_Y])) {
        carry(self);
    } else if (may_carry_directly(self) && carrying_route(self, gantry_position(self->head)) == ROUTE_DIRECT) {
        carry(self);
    }
}

void pick_continue(pick *self) {
    gantry *head = self->head;
    int32_t stage_ms = elapsed_ms(head->now_ms, self->stage_began_ms);
    bool z_arrived = axis_arrived(&head->axes[AXIS_Z]);

    if (self->stage == PICK_WITHDRAW && gantry_arrived(head)) {
        enter(self, PICK_IDLE);
    } else if (self->stage == PICK_APPROACH) {
        approach(self);
    } else if (self->stage == PICK_DESCEND && z_arrived) {
        head->gripping = true;
        self->knows_way_back = false;
        enter(self, PICK_GRIP);
    } else if (self->stage == PICK_GRIP && stage_ms >= machine.grip_ms) {
        raise_head(self); /* still keeping pace with the belt, or the part would sweep its neighbours */
        enter(self, PICK_LIFT);
    } else if (self->stage == PICK_LIFT && z_arrived) {
        leave(self);
    } else if (self->stage == PICK_LEAVE) {
        go_on_leaving(self);
    } else if (self->stage == PICK_CARRY && gantry_arrived(head)) {
        head->gripping = false;
        enter(self, PICK_RELEASE);
    } else if (self->stage == PICK_RELEASE && stage_ms >= machine.release_ms) {
        end_claim(self, CLAIM_DROPPED);
        enter(self, PICK_IDLE);
    } else if (self->stage == PICK_LET_FALL && stage_ms >= machine.release_ms) {
        self->target->misses++;
        give_up(self);
    }
}
