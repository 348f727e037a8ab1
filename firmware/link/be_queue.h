/* Carries bytes from the UART's interrupt to the main loop, each with the time at which it arrived,
 * so that a busy loop does not make a scene look younger than it is. One writer, one reader, no locks.
 * A queue starts out zeroed, as any static variable does. */
#ifndef BE_QUEUE_H
#define BE_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

#define BE_QUEUE_SIZE 256u /* a power of two; 22 ms at 115200 baud */

typedef struct {
    volatile uint32_t written, read;
    volatile uint16_t overruns;              /* bytes dropped; add the UART's own overruns too */
    volatile uint32_t entries[BE_QUEUE_SIZE]; /* the clock's low 24 bits, then the byte */
} be_queue;

static inline bool be_queue_is_full(const be_queue *queue) {
    return queue->written - queue->read == BE_QUEUE_SIZE;
}

static inline void be_queue_put(be_queue *queue, uint8_t byte, uint32_t now_ms) {
    if (be_queue_is_full(queue)) {
        queue->overruns = (uint16_t)(queue->overruns + 1);
        return;
    }
    queue->entries[queue->written % BE_QUEUE_SIZE] = now_ms << 8 | byte;
    queue->written = queue->written + 1;
}

/* False if the queue is empty. now_ms need only be right to within two hours. */
static inline bool be_queue_get(be_queue *queue, uint32_t now_ms, uint8_t *byte, uint32_t *arrived_ms) {
    if (queue->read == queue->written) {
        return false;
    }
    uint32_t entry = queue->entries[queue->read % BE_QUEUE_SIZE];
    queue->read = queue->read + 1;
    *byte = (uint8_t)entry;
    *arrived_ms = now_ms + (uint32_t)((int32_t)((entry & ~0xFFu) - (now_ms << 8)) / 256);
    return true;
}

#endif
