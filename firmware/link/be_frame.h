/* Framing: zero, COBS(packet, CRC-32C), zero. Whatever came before, a zero starts afresh. */
#ifndef BE_FRAME_H
#define BE_FRAME_H

#include <stddef.h>
#include <stdint.h>

#include "be_wire.h"

/* Where the packet lies in a frame: after the zero and the COBS byte. */
#define BE_PACKET_OFFSET 2u

/* Decodes, in place, the bytes that came between two zeros. The packet then starts at bytes + 1.
 * Returns its length, or 0 if the frame is damaged. */
size_t be_frame_open(uint8_t *bytes, size_t length);

/* Encodes, in place, the packet at frame + BE_PACKET_OFFSET. Returns the length of the frame,
 * which is BE_FRAME_OVERHEAD more. */
size_t be_frame_seal(uint8_t *frame, size_t packet_length);

/* Fields are little-endian, and need not be aligned. */
static inline uint16_t be_get_u16(const uint8_t *at) {
    return (uint16_t)(at[0] | at[1] << 8);
}

static inline uint32_t be_get_u32(const uint8_t *at) {
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline void be_put_u16(uint8_t *at, uint16_t value) {
    at[0] = (uint8_t)value;
    at[1] = (uint8_t)(value >> 8);
}

static inline void be_put_u32(uint8_t *at, uint32_t value) {
    be_put_u16(at, (uint16_t)value);
    be_put_u16(at + 2, (uint16_t)(value >> 16));
}

#endif
