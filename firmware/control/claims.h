/* The parts that the head has gone for. A claim holds a track and a place, so that neither a late scene
 * nor a new track there passes for another part. It ends in one result.
 *
 * The gripper has no sensor: a frame exposed after the head has left tells whether the part went with it. */
#ifndef CLAIMS_H
#define CLAIMS_H

#include "view.h"

/* Enough to give up every part in view, as a magnet must over a tray of brass. */
#ifndef MAX_CLAIMS
#define MAX_CLAIMS (BE_MAX_PARTS + 8)
#endif

typedef enum {
    CLAIM_FREE,
    CLAIM_ACTIVE,  /* the head is at it */
    CLAIM_DROPPED, /* the head has been to the bin: waiting for a frame that tells with what */
    CLAIM_ABORTED, /* waiting for room to say so */
    CLAIM_LEFT     /* reported, and the part still lies there */
} claim_stage;

typedef struct {
    spot place;
    uint32_t left_ms; /* when the head had done with it */
    be_result result;
    uint8_t stage, misses;
    uint16_t witness_id; /* another part: if it still lies there afterwards, a standing belt has not moved */
} claim;

typedef struct {
    claim all[MAX_CLAIMS];
    size_t next_review;
} claim_table;

void claims_init(claim_table *self);

bool claims_allow(const claim_table *self, const view *seen, const be_part *part);

/* For a part that claims_allow. NULL if there is no room, because results cannot be delivered. */
claim *claims_take(claim_table *self, const view *seen, const be_part *part);

void claim_end(claim *self, claim_stage stage, uint32_t now_ms);

/* Holds one claim against the newest scene, and reports it if that settles it. */
void claims_review(claim_table *self, const view *seen, be_session *link);

/* When the camera restarts: the places stand, the ids mean nothing, and nobody awaits the results. */
void claims_forget_tracks(claim_table *self);

/* Gives the parts that were given up their tries again. */
void claims_forgive(claim_table *self);

#endif
