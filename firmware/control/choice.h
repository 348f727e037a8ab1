/* Which part to go for next. */
#ifndef CHOICE_H
#define CHOICE_H

#include "claims.h"

/* On a still tray the nearest; on a belt the furthest along that can still be caught. NULL if there is none. */
const be_part *choose_part(const view *seen, const claim_table *claims, vector head, uint32_t now_ms);

bool is_on_tray(vector position);

/* Whether a head that is over the part at over_ms can go down and grip it before the travel ends. */
bool can_grip(const view *seen, spot place, uint32_t over_ms);

#endif
