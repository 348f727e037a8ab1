/* The sorter: C99, no heap, no registers. A board gives it a timer and a UART:
 *
 *     timer interrupt:   set_pins(gantry_tick(&sorter.head, read_pins()));
 *     main loop:         for each byte that has arrived: sorter_feed(&sorter, byte, waited_ms);
 *                        send sorter_reply(&sorter) bytes of sorter.link.reply;
 *                        sorter_think(&sorter);
 */
#ifndef SORTER_H
#define SORTER_H

#include "button.h"
#include "homing.h"
#include "pick.h"

typedef struct {
    gantry head;
    be_session link;
    view seen;
    bin_table bins;
    claim_table claims;
    homing home;
    pick picking;
    button start_button;

    uint8_t state;      /* BE_STATE_... */
    uint8_t halt;       /* BE_HALT_... */
    bool started;       /* told to sort, and not since told to stop */
    bool homing_waits;  /* for a scene that allows it */
    bool look_again;    /* something has changed since no part could be chosen */
    bool out_of_view;   /* the head is at a bin, or on its way to one */
    bool just_released; /* and no scene has shown yet what the gantry hides from there */
    bool jog_goal_stands;
    int32_t jog_goal[AXIS_TURN];
    uint32_t stream_id;
    uint32_t ordered_ms;    /* when it was last told to home, or started while unhomed */
    uint32_t unhindered_ms; /* when the last scene came that needed nobody's help, or sorting began */
} sorter;

void sorter_init(sorter *self);

/* waited_ms is how long ago the byte arrived. */
void sorter_feed(sorter *self, uint8_t byte, uint32_t waited_ms);

/* How many bytes of self->link.reply to start sending now; mostly 0. */
size_t sorter_reply(sorter *self);

/* Does its work once a millisecond, and returns whether it did: then the timer and the loop are both alive. */
bool sorter_think(sorter *self);

#endif
