/* The receiver's table as text, a line at a time, so that printing never holds up listening. */
#ifndef REPORT_H
#define REPORT_H

#include "be_receiver.h"

/* Starts out zeroed. */
typedef struct {
    char line[160];
    size_t length;
    bool under_way;
    uint32_t scenes, started_ms;
    uint16_t last_id;
} report;

/* False if there is nothing to say. A report starts when a scene has come since the last one started,
 * and once a second in any case. Text is slower than the link, so scenes may be passed over. */
bool report_next_line(report *out, const be_receiver *receiver, uint32_t scenes, uint32_t now_ms);

#endif
