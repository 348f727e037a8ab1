/* Which bin a part belongs in. */
#ifndef BINS_H
#define BINS_H

#include "machine.h"

typedef struct {
    be_rule sent[BE_MAX_RULES];
    const be_rule *rules; /* the camera's table, or until there is one the machine's own */
    int32_t count;
} bin_table;

void bins_init(bin_table *self);

/* False if a rule names a bin that the machine lacks. The earlier table is then gone too. */
bool bins_replace(bin_table *self, const be_rule *rules, int32_t count);

bool bins_are_the_cameras(const bin_table *self);

uint8_t bins_look_up(const bin_table *self, const be_part *part);

#endif
