#include "be_receiver.h"

#define SLOWEST_BELT 10 /* tenths of a mm a second; less is the noise of a still tray */

/* The records of one scene packet. */
typedef struct {
    const uint8_t *first, *end;
    size_t size; /* of each */
} record_list;

void be_receiver_init(be_receiver *receiver, uint32_t baud) {
    uint8_t *bytes = (uint8_t *)receiver;
    for (size_t i = 0; i < offsetof(be_receiver, parts); i++) {
        bytes[i] = 0;
    }
    receiver->byte_us = (BE_BITS_PER_BYTE * 1000000u + baud / 2) / baud;
}

/* Where this id is in the table, or where it belongs. */
static size_t place_of(const be_receiver *receiver, uint16_t track_id) {
    size_t low = 0, high = receiver->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (receiver->parts[middle].track_id < track_id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const be_part *be_receiver_find(const be_receiver *receiver, uint16_t track_id) {
    size_t at = place_of(receiver, track_id);
    return at < receiver->count && receiver->parts[at].track_id == track_id ? &receiver->parts[at] : NULL;
}

static bool is_slow(int16_t velocity) {
    return velocity > -SLOWEST_BELT && velocity < SLOWEST_BELT;
}

bool be_receiver_may_pick(const be_receiver *receiver, const be_part *part, uint32_t now_ms) {
    bool on_tray = is_slow(receiver->velocity_x) && is_slow(receiver->velocity_y);
    bool fresh = now_ms - part->exposed_ms < (on_tray ? BE_STALE_ON_TRAY_MS : BE_STALE_ON_BELT_MS);
    return part->pickable && fresh && !receiver->in_pixels && !receiver->untaught;
}

static bool is_listed(uint16_t track_id, const record_list *records) {
    for (const uint8_t *record = records->first; record != records->end; record += records->size) {
        if (be_get_u16(record) == track_id) {
            return true;
        }
    }
    return false;
}

/* A packet lists every live track from first_id to last_id, so the others in that range are gone. */
static void forget_unlisted(be_receiver *receiver, uint16_t first_id, uint16_t last_id, const record_list *records) {
    size_t next = place_of(receiver, first_id), kept = next;
    for (; next < receiver->count; next++) {
        const be_part *part = &receiver->parts[next];
        if (part->track_id > last_id && kept == next) {
            return;
        }
        if (part->track_id > last_id || is_listed(part->track_id, records)) {
            if (kept != next) {
                receiver->parts[kept] = *part;
            }
            kept++;
        }
    }
    receiver->count = kept;
}

/* Drops a part that is not pickable. Failing that it drops the stalest, so that all get their time in the table.
 * Obstacles and the target stay. */
static void make_room(be_receiver *receiver) {
    be_part *end = receiver->parts + receiver->count;
    be_part *dropped = NULL;
    for (be_part *part = receiver->parts; part != end && (!dropped || dropped->pickable); part++) {
        bool sooner = !dropped || !part->pickable || (int32_t)(part->exposed_ms - dropped->exposed_ms) < 0;
        if (sooner && !part->obstacle && part->track_id != receiver->target_id) {
            dropped = part;
        }
    }
    if (dropped) {
        for (; dropped + 1 != end; dropped++) {
            dropped[0] = dropped[1];
        }
        receiver->count--;
    }
}

/* The track's entry, which is made if it is new. NULL if there is no room for it. */
static be_part *entry_for(be_receiver *receiver, uint16_t track_id, bool matters) {
    be_part *part = &receiver->parts[place_of(receiver, track_id)];
    if (part != receiver->parts + receiver->count && part->track_id == track_id) {
        return part;
    }
    if (receiver->count == BE_MAX_PARTS) {
        receiver->counters.no_room++;
        if (matters) {
            make_room(receiver);
            part = &receiver->parts[place_of(receiver, track_id)];
        }
    }
    if (receiver->count == BE_MAX_PARTS || track_id == BE_NO_TRACK) {
        return NULL;
    }
    for (be_part *gap = &receiver->parts[receiver->count++]; gap != part; gap--) {
        gap[0] = gap[-1];
    }
    part->track_id = track_id;
    return part;
}

/*  0       2      3                   5                     6   8   10        12     13
 *  | track | kind | marks:4 length:12 | pickable:1 height:7 | x | y | heading | size | label, if the packet has them  */
static void take_record(be_receiver *receiver, const uint8_t *record, size_t size, int32_t scale) {
    bool pickable = (record[5] & BE_PICKABLE) != 0;
    uint16_t length = be_get_u16(record + 3);
    bool obstacle = (length & BE_OBSTACLE) != 0;
    be_part *part = entry_for(receiver, be_get_u16(record), pickable || obstacle);
    if (!part) {
        return;
    }
    part->kind = record[2];
    part->length_dmm = length & BE_LENGTH_MASK;
    part->occluded = (length & BE_OCCLUDED) != 0;
    part->obstacle = obstacle;
    part->blocked = (length & BE_BLOCKED) != 0;
    part->pickable = pickable;
    part->height_dmm = (uint8_t)(record[5] << 1);
    part->x = (int16_t)be_get_u16(record + 6) * scale;
    part->y = (int16_t)be_get_u16(record + 8) * scale;
    part->heading_cdeg = be_get_u16(record + 10);
    part->size = record[12];
    part->label = size > BE_RECORD_SIZE ? be_get_u16(record + BE_RECORD_SIZE) : BE_NO_LABEL;
    part->exposed_ms = receiver->exposed_ms;
}

/*  0       1     3    5    7         9          11        13      14      15
 *  | flags | age | vx | vy | in view | first id | last id | shift | pause | records...  */
static be_event take_scene(be_receiver *receiver, const uint8_t *body, size_t length, uint32_t sent_ms) {
    uint8_t flags = body[0];
    record_list records = {body + BE_SCENE_SIZE, body + length, BE_RECORD_SIZE};
    if (flags & BE_SCENE_FLAG_LABELS) {
        records.size += BE_LABEL_SIZE;
    }
    if ((length - BE_SCENE_SIZE) % records.size != 0) {
        return BE_EVENT_NONE;
    }
    bool in_pixels = (flags & BE_SCENE_FLAG_PIXELS) != 0;
    bool untaught = (flags & BE_SCENE_FLAG_UNTAUGHT) != 0;
    if (in_pixels != receiver->in_pixels || untaught != receiver->untaught) {
        receiver->count = 0; /* the table never mixes frames of reference */
    }
    receiver->in_pixels = in_pixels;
    receiver->untaught = untaught;
    receiver->needs_bins = (flags & BE_SCENE_FLAG_NEEDS_BINS) != 0;
    receiver->on_belt = (flags & BE_SCENE_FLAG_ON_BELT) != 0;
    receiver->has_scene = true;
    receiver->exposed_ms = sent_ms - be_get_u16(body + 1);
    receiver->velocity_x = (int16_t)be_get_u16(body + 3);
    receiver->velocity_y = (int16_t)be_get_u16(body + 5);
    receiver->in_view = be_get_u16(body + 7);
    receiver->pause = body[14];

    uint16_t first_id = be_get_u16(body + 9);
    uint16_t last_id = be_get_u16(body + 11);
    if (first_id > last_id) { /* the range wraps */
        forget_unlisted(receiver, first_id, UINT16_MAX, &records);
        first_id = 0;
    }
    forget_unlisted(receiver, first_id, last_id, &records);
    int32_t scale = (int32_t)1 << (body[13] & 15);
    for (const uint8_t *record = records.first; record != records.end; record += records.size) {
        take_record(receiver, record, records.size, scale);
    }
    if (receiver->pause != BE_PAUSE_NONE) { /* it holds also for the parts that wait for their turn */
        for (size_t i = 0; i < receiver->count; i++) {
            receiver->parts[i].pickable = false;
        }
    }
    return flags & BE_SCENE_FLAG_LAST ? BE_EVENT_SCENE : BE_EVENT_PARTS;
}

/*  0      1         2         6          7
 *  | type | version | session | sequence | body...  */
static be_event take_packet(be_receiver *receiver, const uint8_t *packet, size_t length, uint32_t arrived_ms) {
    uint32_t stream_id = be_get_u32(packet + 2);
    if (packet[1] != BE_VERSION && packet[0] != BE_TYPE_TURN) { /* a turn is alike in every version */
        receiver->counters.foreign++;
        return BE_EVENT_NONE;
    }
    if (packet[0] == BE_TYPE_STATUS) { /* our own voice, on a line that echoes */
        return BE_EVENT_NONE;
    }
    if (stream_id == receiver->stream_id) {
        uint8_t gap = (uint8_t)(packet[6] - receiver->next_sequence);
        receiver->counters.lost = (uint16_t)(receiver->counters.lost + gap);
    } else {
        receiver->stream_id = stream_id;
        receiver->count = 0;
        receiver->has_scene = false;
    }
    receiver->next_sequence = (uint8_t)(packet[6] + 1);
    receiver->counters.packets++;
    receiver->packet_length = (uint8_t)length;

    size_t body_length = length - BE_HEADER_SIZE;
    if (packet[0] != BE_TYPE_SCENE || body_length < BE_SCENE_SIZE) {
        return BE_EVENT_PACKET;
    }
    uint32_t wire_ms = ((uint32_t)(length + BE_FRAME_OVERHEAD) * receiver->byte_us + 500) / 1000;
    return take_scene(receiver, packet + BE_HEADER_SIZE, body_length, arrived_ms - wire_ms);
}

/* Not static: inlined, it would make every byte pay for saving its registers. */
be_event be_receiver_end_frame(be_receiver *receiver, uint32_t arrived_ms);
be_event be_receiver_end_frame(be_receiver *receiver, uint32_t arrived_ms) {
    size_t filled = receiver->filled;
    if (filled == 0) {
        return BE_EVENT_NONE;
    }
    receiver->filled = 0;
    size_t length = filled <= sizeof receiver->bytes ? be_frame_open(receiver->bytes, filled) : 0;
    if (length < BE_HEADER_SIZE) {
        receiver->counters.damaged++;
        return BE_EVENT_NONE;
    }
    return take_packet(receiver, receiver->bytes + 1, length, arrived_ms);
}

be_event be_receiver_feed(be_receiver *receiver, uint8_t byte, uint32_t arrived_ms) {
    size_t filled = receiver->filled;
    if (byte == 0) {
        return be_receiver_end_frame(receiver, arrived_ms);
    }
    if (filled < sizeof receiver->bytes) {
        receiver->bytes[filled] = byte;
    }
    receiver->filled = filled + 1; /* past the end too: the frame is then too long */
    return BE_EVENT_NONE;
}
