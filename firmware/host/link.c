/* What Python needs, besides the link's own functions, to run the link on a PC. */
#include "be_session.h"

const size_t be_host_session_size = sizeof(be_session);

/* A call from Python costs more than a hundred bytes do. Stops after a byte that gives an event,
 * and returns how many it took. */
size_t be_host_feed(be_session *session, const uint8_t *bytes, size_t length, uint32_t arrived_ms, int *event) {
    size_t taken = 0;
    *event = BE_EVENT_NONE;
    while (taken < length && *event == BE_EVENT_NONE) {
        *event = (int)be_session_feed(session, bytes[taken++], arrived_ms);
    }
    return taken;
}

#ifdef _WIN32
/* The entry point that a C library would have brought. */
int DllMainCRTStartup(void *module, unsigned long reason, void *reserved) {
    (void)module, (void)reason, (void)reserved;
    return 1;
}
#endif
