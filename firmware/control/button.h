/* A push button, without its bouncing. One that is down at power-up, or stuck, has not been pressed. */
#ifndef BUTTON_H
#define BUTTON_H

#include <stdbool.h>
#include <stdint.h>

#define BUTTON_SETTLE_MS 30u

typedef struct {
    uint32_t changed_ms;
    bool down, settled_down;
} button;

static inline void button_init(button *self) {
    *self = (button){.down = true, .settled_down = true};
}

/* True once for each press. */
static inline bool button_was_pressed(button *self, bool down, uint32_t now_ms) {
    if (down != self->down) {
        self->down = down;
        self->changed_ms = now_ms;
    }
    if (down == self->settled_down || now_ms - self->changed_ms < BUTTON_SETTLE_MS) {
        return false;
    }
    self->settled_down = down;
    return down;
}

#endif
