/* The two-way link: a receiver that also takes commands, and answers when the camera gives it the turn.
 *
 *     while (a byte has arrived)
 *         if (be_session_feed(&session, byte, arrived_ms) == BE_EVENT_COMMAND)
 *             session.refused = !obey(&session.command);
 *     length = be_session_reply(&session, &status, now_ms);
 *     start sending length bytes of session.reply, at once
 *
 * Run that at least every 2 ms, or turns will pass unanswered. */
#ifndef BE_SESSION_H
#define BE_SESSION_H

#include "be_receiver.h"

#ifdef __cplusplus
extern "C" {
#endif

#define BE_MAX_RESULTS 8u

/* A field that is BE_ANY matches every part, and a family all its kinds. The first rule that matches wins. */
typedef struct {
    uint16_t length_dmm;
    uint8_t kind, size, bin;
    uint16_t label;
} be_rule;

typedef struct {
    uint8_t action;              /* BE_ACTION_... */
    uint8_t rule_count;          /* BE_ACTION_BINS: the whole table, in place of the old one */
    be_rule rules[BE_MAX_RULES];
    int32_t dx, dy, dz;          /* BE_ACTION_JOG: hundredths of a millimetre from where the head is */
} be_command;

typedef struct {
    int32_t x, y, z;   /* the head, in hundredths of a millimetre */
    uint16_t track_id; /* the part it is going for, which the camera then sends in every scene; or BE_NO_TRACK */
    uint8_t state;     /* BE_STATE_... */
    uint8_t fault;     /* BE_FAULT_... */
    uint8_t halt;      /* BE_HALT_...: why it has stopped by itself, if it has */
} be_status;

typedef struct {
    uint16_t track_id, length_dmm;
    uint8_t kind, size;
    uint8_t bin;     /* from 1, or BE_REJECT_BIN */
    uint8_t outcome; /* BE_OUTCOME_... */
    uint16_t label;
} be_result;

typedef struct {
    be_receiver receiver;
    uint32_t id;        /* adopted by handshake; 0 before that, and always on a one-way link */
    be_command command; /* the newest: each is announced once, however often it is repeated */
    bool refused;       /* set it if you do not obey that command; the camera is told */
    uint8_t reply[BE_STATUS_FRAME];
    uint8_t result_count; /* results that the camera has yet to acknowledge */

    /* Private. */
    be_result results[BE_MAX_RESULTS];
    uint32_t turn_ms;
    uint16_t command_number;
    uint8_t result_number, slot_ms, turn_sequence, sequence;
} be_session;

void be_session_init(be_session *session, uint32_t baud);

/* As be_receiver_feed, and returns BE_EVENT_COMMAND when session->command is new. */
be_event be_session_feed(be_session *session, uint8_t byte, uint32_t arrived_ms);

/* Fills session->reply and returns its length, once a turn and only while the reply still fits the slot.
 * Otherwise returns 0. */
size_t be_session_reply(be_session *session, const be_status *status, uint32_t now_ms);

/* Queues a result, to be repeated until the camera has it. False if BE_MAX_RESULTS are waiting.
 * With no session there is nobody to tell, and a new session drops the old one's results. */
bool be_session_report(be_session *session, const be_result *result);

#ifdef __cplusplus
}
#endif
#endif
