/* Which part to go for next. */
#ifndef CHOICE_H
#define CHOICE_H

#include "bins.h"
#include "claims.h"

/* On a still tray the nearest; on a belt the furthest along that can still be caught. No obstacle bars the way
 * to it, or from it to its bin. NULL if there is none. */
const be_part *choose_part(const view *seen, const claim_table *claims, const bin_table *bins, vector head,
                           uint32_t now_ms);

/* Whether a head that is over the part at over_ms can go down and grip it before the travel ends. */
bool can_grip(const view *seen, spot place, uint32_t over_ms);

#endif
