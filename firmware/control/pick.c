#include "pick.h"

#include "choice.h"

/* A few lost packets do not end a pick that began on a fresh scene. */
#define GRACE_MS 750u

static void enter(pick *self, pick_stage stage) {
    self->stage = stage;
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
    chase_along(&self->head->axes[AXIS_Y], place.position.y, self->seen->belt.y, place.at_ms);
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
}

void pick_begin(pick *self, claim *target, const be_part *part) {
    self->target = target;
    self->mentioned_ms = part->exposed_ms;
    learn(self, part);
    chase(self);
    axis_go(&self->head->axes[AXIS_TURN], 0);
    enter(self, PICK_APPROACH);
}

void pick_take_scene(pick *self) {
    if (self->stage != PICK_APPROACH && self->stage != PICK_DESCEND) {
        return;
    }
    const view *seen = self->seen;
    const be_part *part = be_receiver_find(seen->table, self->target->result.track_id);
    /* The head hides the part, and a belt takes it out of view: then what was last seen of it must do. */
    bool vanished = !part && !view_is_moving(seen);
    bool jumped = part && part->pickable && !view_same_place(seen, self->target->place, spot_of(part));
    if (!seen->live || vanished || jumped) {
        if (seen->live) {
            self->target->misses++; /* or a part that vanishes under every approach would be chased for ever */
        }
        pick_withdraw(self);
        return;
    }
    self->mentioned_ms = part ? part->exposed_ms : seen->table->exposed_ms;
    if (part && part->pickable && is_on_tray(spot_of(part).position)) {
        learn(self, part);
    }
    chase(self);
}

static void end_claim(pick *self, claim_stage stage) {
    if (self->target) {
        claim_end(self->target, stage, self->head->now_ms);
        self->target = NULL;
    }
}

void pick_withdraw(pick *self) {
    if (self->stage < PICK_GRIP) {
        end_claim(self, CLAIM_ABORTED);
        gantry_brake(self->head);
        raise_head(self);
        enter(self, PICK_WITHDRAW);
    }
}

void pick_abandon(pick *self) {
    end_claim(self, self->stage == PICK_RELEASE ? CLAIM_DROPPED : CLAIM_ABORTED);
    enter(self, PICK_IDLE);
}

static void approach(pick *self) {
    uint32_t now_ms = self->head->now_ms;
    if (!view_is_fresh(self->seen, self->mentioned_ms, now_ms, GRACE_MS) ||
        !can_grip(self->seen, self->target->place, now_ms)) {
        pick_withdraw(self);
    } else if (gantry_arrived(self->head)) {
        axis_go(&self->head->axes[AXIS_Z], self->grip_height);
        enter(self, PICK_DESCEND);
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
        enter(self, PICK_GRIP);
    } else if (self->stage == PICK_GRIP && stage_ms >= machine.grip_ms) {
        raise_head(self); /* still keeping pace with the belt, or the part would sweep its neighbours */
        enter(self, PICK_LIFT);
    } else if (self->stage == PICK_LIFT && z_arrived) {
        gantry_go(head, machine.bins[self->target->result.bin]);
        axis_go(&head->axes[AXIS_TURN], self->turn);
        enter(self, PICK_CARRY);
    } else if (self->stage == PICK_CARRY && gantry_arrived(head)) {
        head->gripping = false;
        enter(self, PICK_RELEASE);
    } else if (self->stage == PICK_RELEASE && stage_ms >= machine.release_ms) {
        end_claim(self, CLAIM_DROPPED);
        enter(self, PICK_IDLE);
    }
}
