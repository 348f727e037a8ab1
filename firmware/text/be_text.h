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
#define BE_TEXT_LINE_SIZE 512u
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

/* Starts out zeroed, as any static variable does. */
typedef struct {
    be_text_scene scene; /* each stays until the next good line of its type */
    be_text_part part;
    uint16_t damaged; /* lines that were cut short, or failed their checksum */

    /* Private. */
    bool in_line;
    size_t length;
    char line[BE_TEXT_LINE_SIZE];
} be_text;

static inline bool be_text_equal(const char *one, const char *other) {
    while (*one && *one == *other) {
        one++;
        other++;
    }
    return *one == *other;
}

/* ---- Private, down to be_text_feed ---- */

/* CRC-16/CCITT-FALSE, a byte at a time and without a table. */
static inline uint16_t be_text_crc(const char *text, size_t length) {
    unsigned crc = 0xFFFF;
    for (size_t i = 0; i < length; i++) {
        unsigned top = (crc >> 8 ^ (uint8_t)text[i]) & 0xFF;
        top ^= top >> 4;
        crc = (crc << 8 ^ top << 12 ^ top << 5 ^ top) & 0xFFFF;
    }
    return (uint16_t)crc;
}

/* Negative unless there are so many hexadecimal digits. */
static inline int32_t be_text_hex(const char *digits, int count) {
    int32_t value = 0;
    for (int i = 0; i < count; i++) {
        if (digits[i] >= '0' && digits[i] <= '9') {
            value = 16 * value + digits[i] - '0';
        } else if (digits[i] >= 'A' && digits[i] <= 'F') {
            value = 16 * value + digits[i] - 'A' + 10;
        } else {
            return -1;
        }
    }
    return value;
}

/* Copies the next field, with each %XX made a byte again, and moves past it. Returns its length. */
static inline size_t be_text_next_word(const char **at, char *word) {
    size_t length = 0;
    while (**at && **at != ',') {
        int32_t escaped = **at == '%' ? be_text_hex(*at + 1, 2) : -1;
        if (length < BE_TEXT_NAME_SIZE - 1) {
            word[length++] = (char)(escaped < 0 ? **at : escaped);
        }
        *at += escaped < 0 ? 1 : 3;
    }
    word[length] = 0;
    if (**at == ',') {
        ++*at;
    }
    return length;
}

/* A field always has the same count of decimals, so the point is skipped: "-61.42" gives -6142. */
static inline int32_t be_text_next_number(const char **at, int32_t if_empty) {
    char word[BE_TEXT_NAME_SIZE];
    uint32_t value = 0;
    if (be_text_next_word(at, word) == 0) {
        return if_empty;
    }
    for (const char *letter = word; *letter; letter++) {
        if (*letter >= '0' && *letter <= '9') {
            value = 10 * value + (uint32_t)(*letter - '0');
        }
    }
    return (int32_t)(word[0] == '-' ? 0u - value : value);
}

static inline be_text_frame be_text_next_frame(const char **at) {
    char word[BE_TEXT_NAME_SIZE];
    be_text_next_word(at, word);
    if (be_text_equal(word, "machine")) {
        return BE_TEXT_MACHINE;
    }
    return be_text_equal(word, "board") ? BE_TEXT_BOARD : BE_TEXT_PIXELS;
}

/* $SCENE,in view,lines that follow,frame,vx,vy,pause*CRC */
static inline void be_text_read_scene(be_text_scene *scene, const char *at) {
    scene->in_view = be_text_next_number(&at, 0);
    scene->lines = be_text_next_number(&at, 0);
    scene->frame = be_text_next_frame(&at);
    scene->velocity_x = be_text_next_number(&at, 0);
    scene->velocity_y = be_text_next_number(&at, 0);
    be_text_next_word(&at, scene->pause);
}

/* $PART,id,kind,label,size,x,y,heading,age,pickable,frame*CRC */
static inline void be_text_read_part(be_text_part *part, const char *at) {
    part->id = (uint16_t)be_text_next_number(&at, 0);
    const char *kind = at;
    be_text_next_word(&at, part->kind);
    size_t label_length = be_text_next_word(&at, part->name);
    if (label_length > 0) {
        uint16_t crc = be_text_crc(part->name, label_length);
        part->label = crc == 0 ? (uint16_t)1 : crc;
    } else {
        part->label = 0;
        be_text_next_word(&kind, part->name);
    }
    be_text_next_word(&at, part->size);
    part->x = be_text_next_number(&at, 0);
    part->y = be_text_next_number(&at, 0);
    part->heading_cdeg = be_text_next_number(&at, BE_TEXT_NO_HEADING);
    part->age_ms = be_text_next_number(&at, 0);
    part->pickable = be_text_next_number(&at, 0) == 1;
    part->frame = be_text_next_frame(&at);
}

static inline be_text_event be_text_end_line(be_text *self) {
    const size_t tail = 5; /* the star and four digits */
    size_t body = self->length - tail;
    if (self->length <= tail || self->line[body] != '*' ||
        be_text_hex(self->line + body + 1, 4) != be_text_crc(self->line, body)) {
        self->damaged++;
        return BE_TEXT_NONE;
    }
    self->line[body] = 0;
    const char *at = self->line;
    char type[BE_TEXT_NAME_SIZE];
    be_text_next_word(&at, type);
    if (be_text_equal(type, "SCENE")) {
        be_text_read_scene(&self->scene, at);
        return BE_TEXT_SCENE;
    }
    if (be_text_equal(type, "PART")) {
        be_text_read_part(&self->part, at);
        return BE_TEXT_PART;
    }
    return BE_TEXT_NONE;
}

/* Takes one byte, and says whether it has completed self->scene or self->part. It may be called from an
 * interrupt. A dollar sign always starts a line afresh, so damage never spreads to the next. */
static inline be_text_event be_text_feed(be_text *self, uint8_t byte) {
    bool line_ends = byte == '\r' || byte == '\n';
    if (self->in_line && line_ends) {
        self->in_line = false;
        return be_text_end_line(self);
    }
    if (self->in_line && (byte == '$' || self->length == BE_TEXT_LINE_SIZE)) {
        self->in_line = false;
        self->damaged++;
    }
    if (byte == '$') {
        self->in_line = true;
        self->length = 0;
    } else if (self->in_line) {
        self->line[self->length++] = (char)byte;
    }
    return BE_TEXT_NONE;
}

#endif
