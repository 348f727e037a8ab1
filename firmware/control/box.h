/* Upright rectangles on the work plane. */
#ifndef BOX_H
#define BOX_H

#include "arithmetic.h"

typedef struct {
    vector low, high;
} box;

static inline box box_at(vector point) {
    return (box){point, point};
}

static inline box box_around(vector a, vector b) {
    return (box){{smaller(a.x, b.x), smaller(a.y, b.y)}, {larger(a.x, b.x), larger(a.y, b.y)}};
}

static inline box box_with(box one, vector point) {
    return (box){box_around(one.low, point).low, box_around(one.high, point).high};
}

/* Along the axis on which it is wider. Zero if they overlap. */
static inline int32_t gap_between(box a, box b) {
    int32_t gap_x = larger(a.low.x - b.high.x, b.low.x - a.high.x);
    int32_t gap_y = larger(a.low.y - b.high.y, b.low.y - a.high.y);
    return larger(0, larger(gap_x, gap_y));
}

#endif
