/* A libFuzzer harness for the link. A fuzzer cannot guess a CRC, so its input is a list of steps:
 * a byte up to 223 is the length of a packet that follows and gets sealed. Each count above is four raw bytes. */
#include <stdlib.h>
#include <string.h>

#include "be_queue.h"
#include "be_session.h"

#define LONGEST_PACKET 223u
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static void check_table(const be_receiver *receiver) {
    REQUIRE(receiver->count <= BE_MAX_PARTS);
    for (size_t i = 0; i < receiver->count; i++) {
        REQUIRE(receiver->parts[i].track_id > (i > 0 ? receiver->parts[i - 1].track_id : BE_NO_TRACK));
        REQUIRE(be_receiver_find(receiver, receiver->parts[i].track_id) == &receiver->parts[i]);
    }
}

static void feed(be_session *session, const uint8_t *bytes, size_t length, uint32_t now_ms) {
    static be_queue queue;
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = 0;
        uint32_t arrived_ms = 0;
        be_queue_put(&queue, bytes[i], now_ms);
        REQUIRE(be_queue_get(&queue, now_ms + bytes[i] - 1, &byte, &arrived_ms));
        REQUIRE(byte == bytes[i] && arrived_ms == now_ms);
        if (be_session_feed(session, byte, arrived_ms) == BE_EVENT_COMMAND) {
            REQUIRE(session->id != 0 && session->id == session->receiver.stream_id);
            REQUIRE(session->command.action != BE_ACTION_BINS || session->command.rule_count <= BE_MAX_RULES);
        }
    }
}

static void answer(be_session *session, uint32_t now_ms) {
    const be_status status = {.x = -1, .state = BE_STATE_READY};
    const be_result result = {.track_id = 7, .length_dmm = 100};
    (void)be_session_report(session, &result);
    size_t length = be_session_reply(session, &status, now_ms);
    REQUIRE(length == 0 || be_frame_open(session->reply + 1, length - 2) == BE_HEADER_SIZE + BE_STATUS_SIZE);
    REQUIRE(be_session_reply(session, &status, now_ms) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    be_session *session = malloc(sizeof *session);
    uint32_t now_ms = UINT32_MAX - 20; /* about to wrap */
    memset(session, 0xA5, sizeof *session);
    be_session_init(session, BE_BAUD);
    for (size_t at = 0; at < size; now_ms += 7) {
        bool raw = data[at] > LONGEST_PACKET;
        size_t length = raw ? 4u * (data[at] - LONGEST_PACKET) : data[at];
        at++;
        length = length < size - at ? length : size - at;
        if (raw || length == 0) {
            feed(session, data + at, length, now_ms);
        } else {
            uint8_t frame[LONGEST_PACKET + BE_FRAME_OVERHEAD]; /* may be too long for the receiver */
            memcpy(frame + BE_PACKET_OFFSET, data + at, length);
            feed(session, frame, be_frame_seal(frame, length), now_ms);
        }
        at += length;
        check_table(&session->receiver);
        answer(session, now_ms);
    }
    free(session);
    return 0;
}
