#include "bins.h"

void bins_init(bin_table *self) {
    self->rules = machine.rules;
    self->count = machine.rule_count;
}

bool bins_replace(bin_table *self, const be_rule *rules, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        if (rules[i].bin >= machine.bin_count) {
            return false;
        }
    }
    for (int32_t i = 0; i < count; i++) {
        self->sent[i] = rules[i];
    }
    self->rules = self->sent;
    self->count = count;
    return true;
}

static bool allows(unsigned wanted, unsigned value) {
    return wanted == BE_ANY || wanted == value;
}

uint8_t bins_look_up(const bin_table *self, const be_part *part) {
    for (const be_rule *rule = self->rules; rule != self->rules + self->count; rule++) {
        if (allows(rule->kind, part->kind) && allows(rule->size, part->size) &&
            allows(rule->length_dmm, part->length_dmm)) {
            return rule->bin;
        }
    }
    return BE_REJECT_BIN;
}
