/* The receiver: give it the camera's bytes, and it keeps a table of the parts in view.
 * C99, no heap, no registers. It is enough by itself for a one-way link; be_session.h adds the answers. */
#ifndef BE_RECEIVER_H
#define BE_RECEIVER_H

#include <stdbool.h>

#include "be_frame.h"

#ifdef __cplusplus
extern "C" {
#endif

/* 28 bytes of RAM each. If you change it, do so for the whole project. */
#ifndef BE_MAX_PARTS
#define BE_MAX_PARTS 128
#endif

/* How old a picture may be when a pick starts. At one frame a second, a scene is a second old
 * when it arrives, and two when the next one does. */
#define BE_STALE_ON_TRAY_MS 2500u
#define BE_STALE_ON_BELT_MS 250u

typedef struct {
    int32_t x, y;          /* hundredths of a millimetre; of a pixel if the receiver says in_pixels */
    uint32_t exposed_ms;   /* when it lay there, on your clock */
    uint16_t track_id;     /* the same for as long as the camera follows the part; never BE_NO_TRACK */
    uint16_t heading_cdeg; /* hundredths of a degree, counter-clockwise from +X, or BE_NO_HEADING */
    uint16_t length_dmm;   /* nominal, in tenths of a millimetre; 0 if unknown, or not a screw */
    uint16_t label;        /* BE_LABEL_... from be_labels.h, or BE_NO_LABEL */
    uint8_t height_dmm;    /* of the middle of its axis above the plane; 0 if unknown */
    uint8_t kind;          /* BE_KIND_...; only a family, such as BE_KIND_NUT, if the picture tells no more */
    uint8_t size;          /* BE_SIZE_... */
    bool pickable;         /* confirmed, whole in view, and clear of its neighbours */
    bool occluded;         /* something large is over it */
    bool obstacle;         /* its height is not known: go round it */
    bool blocked;          /* in full view and still not pickable, as when a neighbour is too near */
} be_part;

/* All wrap at 65536. */
typedef struct {
    uint16_t packets;  /* good ones */
    uint16_t damaged;  /* runs of bytes that were no packet, boot-log text included */
    uint16_t lost;     /* gaps in the sequence numbers */
    uint16_t overruns; /* bytes that your UART dropped: yours to set */
    uint16_t foreign;  /* good packets of another protocol version: update one side */
    uint16_t no_room;  /* parts that did not fit in BE_MAX_PARTS, or gave way to ones that matter more */
} be_counters;

typedef enum {
    BE_EVENT_NONE,
    BE_EVENT_PARTS,  /* the table was updated, and more of this scene follows */
    BE_EVENT_SCENE,  /* the table was updated by a scene's last packet */
    BE_EVENT_PACKET, /* a packet for be_session */
    BE_EVENT_COMMAND /* only from be_session_feed */
} be_event;

typedef struct {
    /* Private. First, where the processor reaches them with the shortest instructions. */
    size_t filled;
    uint8_t bytes[BE_MAX_FRAME - 2];
    uint8_t packet_length, next_sequence;
    uint32_t byte_us;

    /* Yours to set, though be_session_reply does it: this part never gives way in a full table. */
    uint16_t target_id;

    /* Yours to read. */
    uint32_t stream_id;  /* changes when a side restarts: track ids then mean nothing. 0 before any packet */
    uint32_t exposed_ms; /* of the newest scene, on your clock; valid if has_scene */
    int16_t velocity_x, velocity_y; /* of the scene as a whole (the belt), in tenths of a mm or pixel a second */
    bool has_scene;
    bool in_pixels;   /* the camera has no calibration: never move on these positions */
    bool untaught;    /* millimetres of the calibration board, as no machine's frame was taught */
    bool needs_bins;  /* the camera has a bin table: sort by no other */
    bool on_belt;     /* the surface has been seen to run, though it may stand now */
    uint8_t pause;    /* BE_PAUSE_NONE, or why no part is pickable. Stop your machine at BE_PAUSE_STOPPED */
    uint16_t in_view; /* how many parts the camera follows; the table may take some scenes to catch up */
    be_counters counters;
    size_t count;
    be_part parts[BE_MAX_PARTS]; /* in order of track id; entries move, so remember ids and not pointers */
} be_receiver;

void be_receiver_init(be_receiver *receiver, uint32_t baud);

/* Takes one byte, and when it arrived on any millisecond clock that wraps at 2^32.
 * Call it from the loop that reads the table, not from an interrupt: see be_queue.h. */
be_event be_receiver_feed(be_receiver *receiver, uint8_t byte, uint32_t arrived_ms);

/* NULL means that the part is gone. One that is only waiting for its turn on the wire stays
 * in the table, with an older exposed_ms. */
const be_part *be_receiver_find(const be_receiver *receiver, uint16_t track_id);

/* Whether a machine may go for this part now: it is pickable, in the machine's frame, and freshly seen. */
bool be_receiver_may_pick(const be_receiver *receiver, const be_part *part, uint32_t now_ms);

#ifdef __cplusplus
}
#endif
#endif
