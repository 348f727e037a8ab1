#include "bins.h"

void bins_init(bin_table *self) {
    self->rules = machine.rules;
    self->count = machine.rule_count;
}

bool bins_replace(bin_table *self, const be_rule *rules, int32_t count) {
    bins_init(self);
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

bool bins_are_the_cameras(const bin_table *self) {
    return self->rules == self->sent;
}

static bool allows(unsigned wanted, unsigned value) {
    return wanted == BE_ANY || wanted == value;
}

uint8_t bins_look_up(const bin_table *self, const be_part *part) {
    for (const be_rule *rule = self->rules; rule != self->rules + self->count; rule++) {
        bool kind_fits = allows(rule->kind, part->kind) || rule->kind == be_family_of(part->kind);
        bool size_fits = allows(rule->size, part->size) && allows(rule->length_dmm, part->length_dmm);
        if (kind_fits && size_fits && allows(rule->label, part->label)) {
            return rule->bin;
        }
    }
    return BE_REJECT_BIN;
}
