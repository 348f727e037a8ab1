#include "be_session.h"

static void begin(be_session *session, uint32_t id) {
    session->id = id;
    session->refused = false;
    session->command_number = 0;
    session->result_count = 0;
    session->result_number = 1;
}

void be_session_init(be_session *session, uint32_t baud) {
    be_receiver_init(&session->receiver, baud);
    begin(session, 0);
    session->turn_ms = 0;
    session->slot_ms = session->turn_sequence = session->sequence = 0;
}

/*  0       1         2                3
 *  | hello | slot ms | result ack'ed |  */
static void take_turn(be_session *session, const uint8_t *body) {
    if (body[0] && session->id != session->receiver.stream_id) {
        begin(session, session->receiver.stream_id);
    }
    session->slot_ms = body[1];
    if (session->result_count > 0 && body[2] == session->result_number) {
        session->result_number = (uint8_t)(session->result_number % 255 + 1); /* 0 means none */
        session->result_count--;
        for (size_t i = 0; i < session->result_count; i++) {
            session->results[i] = session->results[i + 1];
        }
    }
}

/* Jog: dx, dy, dz, of 4 bytes each. Bins, for each rule: | kind | size | length | label | bin | */
static bool read_arguments(be_command *command, const uint8_t *arguments, size_t length) {
    if (command->action == BE_ACTION_JOG && length == BE_JOG_SIZE) {
        command->dx = (int32_t)be_get_u32(arguments);
        command->dy = (int32_t)be_get_u32(arguments + 4);
        command->dz = (int32_t)be_get_u32(arguments + 8);
        return true;
    }
    if (command->action == BE_ACTION_BINS && length % BE_RULE_SIZE == 0) {
        command->rule_count = (uint8_t)(length / BE_RULE_SIZE); /* no frame holds more than BE_MAX_RULES */
        for (be_rule *rule = command->rules; length > 0; rule++, length -= BE_RULE_SIZE) {
            rule->kind = arguments[0];
            rule->size = arguments[1];
            rule->length_dmm = be_get_u16(arguments + 2);
            rule->label = be_get_u16(arguments + 4);
            rule->bin = arguments[6];
            arguments += BE_RULE_SIZE;
        }
        return true;
    }
    return length == 0 && command->action >= BE_ACTION_START && command->action <= BE_ACTION_HOME;
}

/*  0        2        3
 *  | number | action | arguments...  */
static be_event take_command(be_session *session, const uint8_t *body, size_t length) {
    uint16_t number = be_get_u16(body);
    if (session->id == 0 || (int16_t)(number - session->command_number) <= 0) {
        return BE_EVENT_NONE;
    }
    session->command_number = number;
    session->command.action = body[2];
    session->refused = !read_arguments(&session->command, body + BE_COMMAND_SIZE, length - BE_COMMAND_SIZE);
    return session->refused ? BE_EVENT_NONE : BE_EVENT_COMMAND;
}

be_event be_session_feed(be_session *session, uint8_t byte, uint32_t arrived_ms) {
    be_event event = be_receiver_feed(&session->receiver, byte, arrived_ms);
    if (byte != 0) {
        session->slot_ms = 0; /* the camera is speaking again */
        return event;
    }
    if (session->id != session->receiver.stream_id) {
        begin(session, 0); /* the camera has restarted, and has yet to say hello */
    }
    if (event != BE_EVENT_PACKET) {
        return event;
    }
    const uint8_t *packet = session->receiver.bytes + 1;
    size_t body_length = session->receiver.packet_length - BE_HEADER_SIZE;
    if (packet[0] == BE_TYPE_COMMAND && body_length >= BE_COMMAND_SIZE) {
        return take_command(session, packet + BE_HEADER_SIZE, body_length);
    }
    if (packet[0] == BE_TYPE_TURN && body_length == BE_TURN_SIZE) {
        session->turn_ms = arrived_ms;
        session->turn_sequence = packet[6];
        take_turn(session, packet + BE_HEADER_SIZE);
    }
    return BE_EVENT_NONE;
}

bool be_session_report(be_session *session, const be_result *result) {
    if (session->result_count == BE_MAX_RESULTS) {
        return false;
    }
    if (session->id != 0) {
        session->results[session->result_count++] = *result;
    }
    return true;
}

/*  0        1       3      4      5        7       9     10        11
 *  | number | track | kind | size | length | label | bin | outcome |  */
static void put_result(uint8_t *at, const be_session *session) {
    static const be_result none = {0, 0, 0, 0, 0, 0, 0};
    const be_result *result = session->result_count > 0 ? session->results : &none;
    at[0] = session->result_count > 0 ? session->result_number : 0;
    be_put_u16(at + 1, result->track_id);
    at[3] = result->kind;
    at[4] = result->size;
    be_put_u16(at + 5, result->length_dmm);
    be_put_u16(at + 7, result->label);
    at[9] = result->bin;
    at[10] = result->outcome;
}

/*  0      1         3         4       5       6      7       9   13  17  21         29        30
 *  | turn | command | refused | state | fault | halt | track | x | y | z | counters | waiting | result  */
static void put_status(uint8_t *at, const be_session *session, const be_status *status) {
    const be_counters *counters = &session->receiver.counters;
    at[0] = session->turn_sequence;
    be_put_u16(at + 1, session->command_number);
    at[3] = session->refused;
    at[4] = status->state;
    at[5] = status->fault;
    at[6] = status->halt;
    be_put_u16(at + 7, status->track_id);
    be_put_u32(at + 9, (uint32_t)status->x);
    be_put_u32(at + 13, (uint32_t)status->y);
    be_put_u32(at + 17, (uint32_t)status->z);
    be_put_u16(at + 21, counters->packets);
    be_put_u16(at + 23, counters->damaged);
    be_put_u16(at + 25, counters->lost);
    be_put_u16(at + 27, counters->overruns);
    at[29] = session->result_count;
    put_result(at + 30, session);
}

size_t be_session_reply(be_session *session, const be_status *status, uint32_t now_ms) {
    uint32_t slot_ms = session->slot_ms;
    session->receiver.target_id = status->track_id;
    if (slot_ms == 0) {
        return 0;
    }
    session->slot_ms = 0;
    /* Rounded up, and one more because both readings of the clock were rounded down. */
    uint32_t needed_ms = BE_STATUS_FRAME * session->receiver.byte_us / 1000 + 2;
    if (needed_ms > slot_ms || now_ms - session->turn_ms > slot_ms - needed_ms) {
        return 0;
    }
    uint8_t *packet = session->reply + BE_PACKET_OFFSET;
    packet[0] = BE_TYPE_STATUS;
    packet[1] = BE_VERSION;
    be_put_u32(packet + 2, session->id);
    packet[6] = session->sequence++;
    put_status(packet + BE_HEADER_SIZE, session, status);
    return be_frame_seal(session->reply, BE_HEADER_SIZE + BE_STATUS_SIZE);
}
