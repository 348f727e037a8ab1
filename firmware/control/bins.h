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

/* False, and nothing changes, if a rule names a bin that the machine lacks. */
bool bins_replace(bin_table *self, const be_rule *rules, int32_t count);

uint8_t bins_look_up(const bin_table *self, const be_part *part);

#endif
