/* Reads the lines of `--link text`. This one file is all of it: C99, no heap, no scanf, no floating point.
 * It defines no interrupt handler and no HAL callback. Give it each byte, from wherever you get them:
 *
 *     static be_text camera;
 *     if (be_text_feed(&camera, byte) == BE_TEXT_PART) {
 *         use(camera.part.name, camera.part.x, camera.part.y, camera.part.heading_cdeg);
 *     }
 */
#ifndef BE_TEXT_H
#define BE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BE_TEXT_NAME_SIZE 49u /* with the zero at its end */
#define BE_TEXT_NO_HEADING (-1)

typedef enum { BE_TEXT_NONE, BE_TEXT_SCENE, BE_TEXT_PART } be_text_event;

typedef enum {
    BE_TEXT_PIXELS, /* the camera has no calibration */
    BE_TEXT_BOARD,  /* millimetres of the calibration board */
    BE_TEXT_MACHINE /* millimetres of your machine: the only frame to move on */
} be_text_frame;

typedef struct {
    char name[BE_TEXT_NAME_SIZE]; /* your label if it has one, else its kind; UTF-8 */
    char kind[BE_TEXT_NAME_SIZE]; /* such as "hex_bolt" */
    char size[BE_TEXT_NAME_SIZE]; /* such as "M8x30", or "" */
    uint16_t label;               /* BE_LABEL_... from be_labels.h, or 0 */
    uint16_t id;                  /* the same for as long as the camera follows the part */
    int32_t x, y;                 /* hundredths of a millimetre, or of a pixel */
    int32_t heading_cdeg;         /* hundredths of a degree, counter-clockwise, or BE_TEXT_NO_HEADING */
    int32_t age_ms;               /* from the exposure to the first byte of its line */
    bool pickable;
    be_text_frame frame;
} be_text_part;

typedef struct {
    int32_t in_view;                /* 0 for an empty scene */
    int32_t lines;                  /* how many parts follow; in a crowd, the others come with later scenes */
    int32_t velocity_x, velocity_y; /* of the belt, in tenths of a millimetre or pixel a second */
    char pause[BE_TEXT_NAME_SIZE];  /* "", or why no part is pickable. Stop your machine at "stopped" */
    be_text_frame frame;
} be_text_scene;

/* Private: the line that is coming in. It is read a byte at a time, so that no byte holds up an interrupt. */
typedef struct {
    enum { BE_TEXT_BETWEEN_LINES, BE_TEXT_IN_FIELDS, BE_TEXT_IN_CHECKSUM } place;
    be_text_event type;
    uint8_t field; /* its number; the type is 0 */
    uint16_t crc, sent_crc;
    uint8_t sent_digits;
    be_text_scene scene; /* neither is handed over before the checksum fits */
    be_text_part part;
} be_text_line;

/* Private: the field that is coming in. */
typedef struct {
    char text[BE_TEXT_NAME_SIZE];
    uint8_t length;
    uint8_t escape, escape_digits_due; /* of a %XX */
    uint16_t crc;
    uint32_t digits;
} be_text_field;

/* Starts out zeroed, as any static variable does. */
typedef struct {
    be_text_scene scene; /* each stays until the next good line of its type */
    be_text_part part;
    uint16_t damaged; /* lines that were cut short, or failed their checksum */

    /* Private. */
    be_text_line line;
    be_text_field field;
} be_text;

static inline bool be_text_equal(const char *one, const char *other) {
    while (*one && *one == *other) {
        one++;
        other++;
    }
    return *one == *other;
}

/* ---- Private, down to be_text_feed ---- */

#define BE_TEXT_CRC_START 0xFFFFu
#define BE_TEXT_CRC_DIGITS 4u

/* CRC-16/CCITT-FALSE with one more byte, without a table. */
static inline uint16_t be_text_crc(unsigned crc, uint8_t byte) {
    unsigned top = (crc >> 8 ^ byte) & 0xFF;
    top ^= top >> 4;
    return (uint16_t)(crc << 8 ^ top << 12 ^ top << 5 ^ top);
}

/* Negative unless it is a hexadecimal digit. */
static inline int be_text_hex(uint8_t digit) {
    if (digit >= '0' && digit <= '9') {
        return digit - '0';
    }
    return digit >= 'A' && digit <= 'F' ? digit - 'A' + 10 : -1;
}

static inline void be_text_copy(char *to, const char *from) {
    while (*from) {
        *to++ = *from++;
    }
    *to = 0;
}

static inline void be_text_begin_field(be_text_field *field) {
    field->text[0] = 0;
    field->length = 0;
    field->escape_digits_due = 0;
    field->crc = BE_TEXT_CRC_START;
    field->digits = 0;
}

/* Each %XX is made a byte again. */
static inline void be_text_add_to_field(be_text_field *field, uint8_t byte) {
    if (byte == '%') {
        field->escape_digits_due = 2;
        return;
    }
    if (field->escape_digits_due > 0) {
        field->escape = (uint8_t)(16 * field->escape + be_text_hex(byte));
        field->escape_digits_due--;
        if (field->escape_digits_due > 0) {
            return;
        }
        byte = field->escape;
    }
    if (field->length < BE_TEXT_NAME_SIZE - 1) {
        field->text[field->length++] = (char)byte;
        field->text[field->length] = 0;
        field->crc = be_text_crc(field->crc, byte);
    }
    if (byte >= '0' && byte <= '9') {
        field->digits = 10 * field->digits + (uint32_t)(byte - '0');
    }
}

/* A field always has the same count of decimals, so the point is skipped: "-61.42" gives -6142. */
static inline int32_t be_text_as_number(const be_text_field *field) {
    return (int32_t)(field->text[0] == '-' ? 0u - field->digits : field->digits);
}

static inline be_text_frame be_text_as_frame(const be_text_field *field) {
    if (be_text_equal(field->text, "machine")) {
        return BE_TEXT_MACHINE;
    }
    return be_text_equal(field->text, "board") ? BE_TEXT_BOARD : BE_TEXT_PIXELS;
}

static inline be_text_event be_text_as_type(const be_text_field *field) {
    if (be_text_equal(field->text, "PART")) {
        return BE_TEXT_PART;
    }
    return be_text_equal(field->text, "SCENE") ? BE_TEXT_SCENE : BE_TEXT_NONE;
}

/* $SCENE,in view,lines that follow,frame,vx,vy,pause*CRC */
static inline void be_text_fill_scene(be_text_scene *scene, uint8_t number, const be_text_field *field) {
    switch (number) {
    case 1: scene->in_view = be_text_as_number(field); break;
    case 2: scene->lines = be_text_as_number(field); break;
    case 3: scene->frame = be_text_as_frame(field); break;
    case 4: scene->velocity_x = be_text_as_number(field); break;
    case 5: scene->velocity_y = be_text_as_number(field); break;
    case 6: be_text_copy(scene->pause, field->text); break;
    default: break;
    }
}

static inline void be_text_fill_label(be_text_part *part, const be_text_field *field) {
    if (field->length > 0) {
        part->label = field->crc == 0 ? (uint16_t)1 : field->crc;
        be_text_copy(part->name, field->text);
    } else {
        part->label = 0;
        be_text_copy(part->name, part->kind);
    }
}

/* $PART,id,kind,label,size,x,y,heading,age,pickable,frame*CRC */
static inline void be_text_fill_part(be_text_part *part, uint8_t number, const be_text_field *field) {
    switch (number) {
    case 0: part->pickable = false; break; /* in case the line has too few fields */
    case 1: part->id = (uint16_t)be_text_as_number(field); break;
    case 2: be_text_copy(part->kind, field->text); break;
    case 3: be_text_fill_label(part, field); break;
    case 4: be_text_copy(part->size, field->text); break;
    case 5: part->x = be_text_as_number(field); break;
    case 6: part->y = be_text_as_number(field); break;
    case 7: part->heading_cdeg = field->length > 0 ? be_text_as_number(field) : BE_TEXT_NO_HEADING; break;
    case 8: part->age_ms = be_text_as_number(field); break;
    case 9: part->pickable = be_text_as_number(field) == 1; break;
    case 10: part->frame = be_text_as_frame(field); break;
    default: break;
    }
}

static inline void be_text_end_field(be_text_line *line, be_text_field *field) {
    if (line->field == 0) {
        line->type = be_text_as_type(field);
    }
    if (line->type == BE_TEXT_SCENE) {
        be_text_fill_scene(&line->scene, line->field, field);
    } else if (line->type == BE_TEXT_PART) {
        be_text_fill_part(&line->part, line->field, field);
    }
    if (line->field < UINT8_MAX) {
        line->field++;
    }
    be_text_begin_field(field);
}

static inline void be_text_begin_line(be_text *self) {
    self->line.place = BE_TEXT_IN_FIELDS;
    self->line.field = 0;
    self->line.crc = BE_TEXT_CRC_START;
    self->line.sent_digits = 0;
    be_text_begin_field(&self->field);
}

static inline void be_text_drop_line(be_text *self) {
    if (self->line.place != BE_TEXT_BETWEEN_LINES) {
        self->line.place = BE_TEXT_BETWEEN_LINES;
        self->damaged++;
    }
}

static inline be_text_event be_text_end_line(be_text *self) {
    be_text_line *line = &self->line;
    if (line->sent_digits != BE_TEXT_CRC_DIGITS || line->sent_crc != line->crc) {
        be_text_drop_line(self);
        return BE_TEXT_NONE;
    }
    line->place = BE_TEXT_BETWEEN_LINES;
    if (line->type == BE_TEXT_SCENE) {
        self->scene = line->scene;
    } else if (line->type == BE_TEXT_PART) {
        self->part = line->part;
    }
    return line->type;
}

/* Takes one byte, and says whether it has completed self->scene or self->part. It may be called from an
 * interrupt. A dollar sign always starts a line afresh, so damage never spreads to the next. */
static inline be_text_event be_text_feed(be_text *self, uint8_t byte) {
    be_text_line *line = &self->line;
    if (byte == '$') {
        be_text_drop_line(self);
        be_text_begin_line(self);
    } else if (line->place == BE_TEXT_BETWEEN_LINES) {
        return BE_TEXT_NONE;
    } else if (byte == '\r' || byte == '\n') {
        return be_text_end_line(self);
    } else if (line->place == BE_TEXT_IN_CHECKSUM) {
        if (be_text_hex(byte) < 0 || line->sent_digits == BE_TEXT_CRC_DIGITS) {
            be_text_drop_line(self);
        } else {
            line->sent_crc = (uint16_t)(16 * line->sent_crc + be_text_hex(byte));
            line->sent_digits++;
        }
    } else if (byte == '*') {
        be_text_end_field(line, &self->field);
        line->place = BE_TEXT_IN_CHECKSUM;
    } else {
        line->crc = be_text_crc(line->crc, byte);
        if (byte == ',') {
            be_text_end_field(line, &self->field);
        } else {
            be_text_add_to_field(&self->field, byte);
        }
    }
    return BE_TEXT_NONE;
}

#endif
