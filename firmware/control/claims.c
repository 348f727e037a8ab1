#include "claims.h"

/* A track may outlive its part, and a part may be back under a new track. After this long, neither is expected. */
#define LONGEST_DOUBT_MS 5000

/* A belt that stopped under the gantry shows that only some frames after the head has left. */
#define BELT_DOUBT_MS 300

void claims_init(claim_table *self) {
    for (claim *one = self->all; one != self->all + MAX_CLAIMS; one++) {
        *one = (claim){.stage = CLAIM_FREE};
    }
    self->next_review = 0;
}

static bool covers(const claim *self, const view *seen, const be_part *part) {
    return self->stage != CLAIM_FREE &&
           (self->result.track_id == part->track_id || view_same_place(seen, self->place, spot_of(part)));
}

static bool is_after(const claim *self, uint32_t exposed_ms) {
    return elapsed_ms(exposed_ms, self->left_ms) > 0;
}

static bool allows_retry(const claim *self, const be_part *part) {
    return self->stage == CLAIM_LEFT && self->misses < machine.tries && is_after(self, part->exposed_ms);
}

bool claims_allow(const claim_table *self, const view *seen, const be_part *part) {
    /* By id first, which is quick: a whole tray may have been given up, and is asked about at every packet. */
    for (const claim *one = self->all; one != self->all + MAX_CLAIMS; one++) {
        if (one->result.track_id == part->track_id && one->stage != CLAIM_FREE && !allows_retry(one, part)) {
            return false;
        }
    }
    for (const claim *one = self->all; one != self->all + MAX_CLAIMS; one++) {
        if (covers(one, seen, part) && !allows_retry(one, part)) {
            return false;
        }
    }
    return true;
}

static uint16_t witness_for(const view *seen, const be_part *target) {
    for (const be_part *part = seen->table->parts; part != seen->table->parts + seen->table->count; part++) {
        if (part != target && part->pickable) {
            return part->track_id;
        }
    }
    return BE_NO_TRACK;
}

claim *claims_take(claim_table *self, const view *seen, const be_part *part) {
    claim *taken = NULL;
    for (claim *one = self->all; one != self->all + MAX_CLAIMS; one++) {
        if (covers(one, seen, part) || (!taken && one->stage == CLAIM_FREE)) {
            taken = one;
        }
    }
    if (taken) {
        uint8_t misses = taken->stage == CLAIM_FREE ? 0 : taken->misses;
        *taken = (claim){.place = spot_of(part), .stage = CLAIM_ACTIVE, .misses = misses};
        taken->result.track_id = part->track_id;
        taken->witness_id = witness_for(seen, part);
    }
    return taken;
}

void claim_end(claim *self, claim_stage stage, uint32_t now_ms) {
    self->stage = (uint8_t)stage;
    self->left_ms = now_ms;
}

static bool report(claim *self, be_session *link, uint8_t outcome) {
    self->result.outcome = outcome;
    return self->result.track_id == BE_NO_TRACK || be_session_report(link, &self->result);
}

/* What lies at the claim: a pickable part if there is one. */
static const be_part *occupant(const claim *self, const view *seen) {
    const be_part *found = NULL;
    for (const be_part *part = seen->table->parts; part != seen->table->parts + seen->table->count; part++) {
        if ((!found || part->pickable) && covers(self, seen, part)) {
            found = part;
        }
    }
    return found;
}

/* An empty place proves nothing if scenes were missed, or on a belt: one that stood may even have started again unseen. */
static bool may_lie_elsewhere(const claim *self, const view *seen) {
    bool out_of_view = !is_on_tray(view_predict(seen, self->place, seen->table->exposed_ms));
    const be_part *witness = be_receiver_find(seen->table, self->witness_id);
    bool has_stood_still = witness && !witness->occluded;
    bool is_belt = seen->belt_has_run || view_is_of_belt(seen);
    bool may_have_started = is_belt && !view_is_moving(seen) && !has_stood_still;
    return out_of_view || may_have_started || view_has_doubt_since(seen, self->place.at_ms);
}

static void review(claim *self, const view *seen, be_session *link) {
    const be_part *part = occupant(self, seen);
    bool still_there = part && part->pickable && is_after(self, part->exposed_ms);
    bool long_ago = is_after(self, seen->table->exposed_ms - LONGEST_DOUBT_MS);
    bool table_holds_all = seen->table->in_view <= BE_MAX_PARTS;
    if (still_there) {
        self->place = spot_of(part);
    }
    if (self->stage == CLAIM_LEFT) {
        self->stage = !part && long_ago ? CLAIM_FREE : CLAIM_LEFT;
        self->result.track_id = still_there ? part->track_id : self->result.track_id;
    } else if (still_there) {
        if (report(self, link, BE_OUTCOME_MISSED)) {
            self->stage = CLAIM_LEFT;
            self->misses++;
        }
    } else if ((!part && table_holds_all) || long_ago) {
        if (report(self, link, may_lie_elsewhere(self, seen) ? BE_OUTCOME_UNSURE : BE_OUTCOME_PLACED)) {
            self->stage = CLAIM_FREE;
        }
    }
}

void claims_review(claim_table *self, const view *seen, be_session *link) {
    size_t at = self->next_review;
    while (at < MAX_CLAIMS - 1 && self->all[at].stage == CLAIM_FREE) {
        at++;
    }
    self->next_review = (at + 1) % MAX_CLAIMS;
    claim *one = &self->all[at];
    if (one->stage == CLAIM_ABORTED && report(one, link, BE_OUTCOME_ABORTED)) {
        one->stage = CLAIM_LEFT;
    }
    bool trusted = seen->live && seen->table->pause == BE_PAUSE_NONE;
    uint32_t exposed_ms = seen->table->exposed_ms - (view_is_moving(seen) ? BELT_DOUBT_MS : 0);
    if ((one->stage == CLAIM_DROPPED || one->stage == CLAIM_LEFT) && trusted && is_after(one, exposed_ms)) {
        review(one, seen, link);
    }
}

void claims_forget_tracks(claim_table *self) {
    for (claim *one = self->all; one != self->all + MAX_CLAIMS; one++) {
        one->result.track_id = BE_NO_TRACK;
    }
}

void claims_forgive(claim_table *self) {
    for (claim *one = self->all; one != self->all + MAX_CLAIMS; one++) {
        one->misses = 0;
    }
}
