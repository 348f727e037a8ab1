#include "report.h"

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))

static void put_text(report *out, const char *text) {
    while (*text && out->length < sizeof out->line) {
        out->line[out->length++] = *text++;
    }
}

/* The caption, and then the value with so many of its digits after the point. */
static void put_number(report *out, const char *caption, int32_t value, int decimals) {
    char digits[13] = {0}, *at = digits + sizeof digits - 1;
    uint32_t rest = value < 0 ? 0u - (uint32_t)value : (uint32_t)value;
    for (int place = 0; rest > 0 || place <= decimals; place++, rest /= 10) {
        if (place == decimals && decimals > 0) {
            *--at = '.';
        }
        *--at = (char)('0' + rest % 10);
    }
    if (value < 0) {
        *--at = '-';
    }
    put_text(out, caption);
    put_text(out, at);
}

static void put_heading(report *out, const be_receiver *receiver, uint32_t scenes) {
    static const char *const pauses[] = BE_PAUSE_NAMES;
    put_number(out, "scene number=", (int32_t)scenes, 0);
    put_text(out, receiver->in_pixels ? " unit=px" : " unit=mm");
    put_number(out, " in_view=", receiver->in_view, 0);
    if (receiver->pause < LENGTH_OF(pauses) && pauses[receiver->pause]) {
        put_text(out, " pause=");
        put_text(out, pauses[receiver->pause]);
    }
    put_number(out, " packets=", receiver->counters.packets, 0);
    put_number(out, " damaged=", receiver->counters.damaged, 0);
    put_number(out, " lost=", receiver->counters.lost, 0);
    put_number(out, " overruns=", receiver->counters.overruns, 0);
    put_number(out, " foreign=", receiver->counters.foreign, 0);
    put_number(out, " no_room=", receiver->counters.no_room, 0);
}

static void put_part(report *out, const be_part *part, uint32_t now_ms) {
    static const char *const kinds[] = BE_KIND_NAMES, *const sizes[] = BE_SIZE_NAMES;
    put_number(out, "part id=", part->track_id, 0);
    if (part->kind < LENGTH_OF(kinds) && kinds[part->kind]) {
        put_text(out, " kind=");
        put_text(out, kinds[part->kind]);
    } else {
        put_number(out, " kind=class_", part->kind, 0);
    }
    if (part->label != BE_NO_LABEL) {
        put_number(out, " label=", part->label, 0);
    }
    if (part->size < LENGTH_OF(sizes) && sizes[part->size]) {
        put_text(out, " size=");
        put_text(out, sizes[part->size]);
    }
    if (part->length_dmm > 0) {
        put_number(out, " length=", part->length_dmm, 1);
    }
    put_number(out, " x=", part->x, 2);
    put_number(out, " y=", part->y, 2);
    if (part->heading_cdeg != BE_NO_HEADING) {
        put_number(out, " heading=", part->heading_cdeg, 2);
    }
    put_number(out, " pickable=", part->pickable, 0);
    put_number(out, " age_ms=", (int32_t)(now_ms - part->exposed_ms), 0);
}

/* By id and not by place, since the table may change between two lines. */
static const be_part *part_after(const be_receiver *receiver, uint16_t track_id) {
    for (size_t i = 0; i < receiver->count; i++) {
        if (receiver->parts[i].track_id > track_id) {
            return &receiver->parts[i];
        }
    }
    return NULL;
}

bool report_next_line(report *out, const be_receiver *receiver, uint32_t scenes, uint32_t now_ms) {
    out->length = 0;
    if (out->under_way) {
        const be_part *part = part_after(receiver, out->last_id);
        if (part) {
            out->last_id = part->track_id;
            put_part(out, part, now_ms);
        } else {
            out->under_way = false;
            put_text(out, "end");
        }
    } else if (scenes != out->scenes || now_ms - out->started_ms >= 1000) {
        out->under_way = true;
        out->scenes = scenes;
        out->started_ms = now_ms;
        out->last_id = BE_NO_TRACK;
        put_heading(out, receiver, scenes);
    } else {
        return false;
    }
    put_text(out, "\r\n");
    return true;
}
