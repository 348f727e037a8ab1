#include "be_frame.h"

#define CRC_SIZE 4u

/* Half a byte at a time: the table takes 64 bytes of flash instead of 1 kB. */
static uint32_t crc32c(const uint8_t *bytes, size_t length) {
    static const uint32_t table[16] = {
        0x00000000, 0x105EC76F, 0x20BD8EDE, 0x30E349B1, 0x417B1DBC, 0x5125DAD3, 0x61C69362, 0x7198540D,
        0x82F63B78, 0x92A8FC17, 0xA24BB5A6, 0xB21572C9, 0xC38D26C4, 0xD3D3E1AB, 0xE330A81A, 0xF36E6F75,
    };
    const uint8_t *end = bytes + length;
    uint32_t crc = 0xFFFFFFFF;
    do {
        crc ^= *bytes++;
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    } while (bytes != end);
    return ~crc;
}

/* Frames are shorter than 255 bytes, so COBS is just a chain: each zero has been replaced
 * by the distance to the next, and the first byte points at the first. */
size_t be_frame_open(uint8_t *bytes, size_t length) {
    size_t at = 0;
    while (at < length) {
        size_t distance = bytes[at];
        bytes[at] = 0;
        at += distance;
    }
    if (at != length || length <= 1 + CRC_SIZE) {
        return 0;
    }
    length -= 1 + CRC_SIZE;
    return crc32c(bytes + 1, length) == be_get_u32(bytes + 1 + length) ? length : 0;
}

size_t be_frame_seal(uint8_t *frame, size_t packet_length) {
    uint8_t *packet = frame + BE_PACKET_OFFSET;
    size_t next_zero = packet_length + BE_FRAME_OVERHEAD - 1;
    be_put_u32(packet + packet_length, crc32c(packet, packet_length));
    frame[0] = frame[1] = frame[next_zero] = 0;
    for (size_t at = next_zero - 1; at > 0; at--) {
        if (frame[at] == 0) {
            frame[at] = (uint8_t)(next_zero - at);
            next_zero = at;
        }
    }
    return packet_length + BE_FRAME_OVERHEAD;
}
