/* Units and small integer helpers: a Cortex-M3 has no floating point, and this firmware no C library.
 *
 * Positions are in fine units, FINE to a millimetre or a degree. Speeds are fine units a millisecond
 * (0.1 mm/s), and accelerations fine units a millisecond squared (100 mm/s2). */
#ifndef ARITHMETIC_H
#define ARITHMETIC_H

#include <stdint.h>

#define FINE 10000
#define FINE_PER_HUNDREDTH (FINE / 100) /* the link counts in hundredths */

/* For constants only: the compiler does the floating point. */
#define FINE_LENGTH(mm) ((int32_t)((mm) * 1.0 * FINE))
#define FINE_SPEED(mm_per_s) ((int32_t)((mm_per_s) * 1.0 * FINE / 1e3))
#define FINE_ACCEL(mm_per_s2) ((int32_t)((mm_per_s2) * 1.0 * FINE / 1e6))

typedef struct {
    int32_t x, y;
} vector;

static inline int32_t smaller(int32_t a, int32_t b) {
    return a < b ? a : b;
}

static inline int32_t larger(int32_t a, int32_t b) {
    return a > b ? a : b;
}

static inline int32_t magnitude(int32_t a) {
    return a < 0 ? -a : a;
}

static inline int32_t clamp(int32_t a, int32_t low, int32_t high) {
    return larger(low, smaller(a, high));
}

/* Whatever the link says, the result leaves room for sums in 32 bits: it is within 20 m. */
static inline int32_t from_hundredths(int32_t hundredths) {
    return clamp(hundredths, -2000000, 2000000) * FINE_PER_HUNDREDTH;
}

/* Right across the clock's wrap. Negative if then_ms is still ahead. */
static inline int32_t elapsed_ms(uint32_t now_ms, uint32_t then_ms) {
    return (int32_t)(now_ms - then_ms);
}

/* Where something is after so long. It is followed for ten seconds at most, which 32 bits can hold. */
static inline int32_t extrapolate(int32_t position, int32_t speed, int32_t ms) {
    return position + speed * clamp(ms, -10000, 10000);
}

/* Rounded down. */
static inline int32_t square_root(int32_t square) {
    int32_t root = 0;
    for (int32_t bit = 1 << 14; bit != 0; bit >>= 1) {
        if ((root + bit) * (root + bit) <= square) {
            root += bit;
        }
    }
    return root;
}

#endif
