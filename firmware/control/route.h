/* Ways between the bins and the tray that keep clear of obstacles: parts whose height is not known.
 *
 *     bin ---------+     The axes move by themselves, so a direct move stays somewhere within this box.
 *      |           |     If an obstacle is in it, the head may go round the corner instead: along X beside
 *      |  (!)      |     the tray, and along Y over it.
 *      +--------- part
 */
#ifndef ROUTE_H
#define ROUTE_H

#include "view.h"

typedef enum { ROUTE_NONE, ROUTE_DIRECT, ROUTE_CORNER } route;

/* Either way between the two. `load` is how far a part in the gripper reaches from the tip. */
route route_between(const view *seen, vector bin_side, vector part_side, int32_t load);

/* Whether the head may go straight back. It may leave what is right beside it, but come no nearer. */
bool route_back_is_clear(const view *seen, vector head, vector place);

/* The last resort: straight off the tray along Y. The head must keep pace with a belt, so that no obstacle gains on it. */
bool route_out_is_clear(const view *seen, vector head, int32_t to_y, int32_t load, uint32_t now_ms);

/* Where the head can wait beside the tray, by a direct move. False if every way is blocked. */
bool route_to_parking(const view *seen, vector head, vector *parking);

/* Whether a belt is carrying an obstacle towards a head that cannot park, and there is a last resort. */
bool route_to_flee(const view *seen, vector head, uint32_t now_ms, int32_t *to_y);

/* Whether the direct way to a bin leads to where a belt may bring an obstacle before a scene can show it. */
bool route_passes_inlet(const view *seen, vector head, vector bin, int32_t load);

/* Whether a running belt has brought this place in so lately that an obstacle behind it may not be known yet. */
bool route_is_at_inlet(const view *seen, vector place, int32_t load);

/* Whether the head lags so far behind its part, by a running belt's inlet, that it would meet what came in after it. */
bool route_lags_at_inlet(const view *seen, vector head, vector part);

/* How far this part reaches from the tip that holds it, at most. */
int32_t route_load(const be_part *part);

/* Homing goes along X, and then along Y. Over a belt, Y goes first. */
bool route_home_is_clear(const view *seen, vector head);

/* From a place that is not known, it sweeps what lies under the bridge. So no obstacle may be hidden there.
 * On a belt it crosses the lanes, so none may be in view or in the outlet. */
bool route_allows_blind_homing(const view *seen);

/* Whether a belt has brought an obstacle that a head which is crossing it on this way should let pass. */
bool route_interrupts_homing(const view *seen, box way);

#endif
