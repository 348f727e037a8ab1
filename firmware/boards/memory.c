/* There is no C library, but compilers call these to copy and clear structures. */
#include <stddef.h>

void *memcpy(void *to, const void *from, size_t length);
void *memmove(void *to, const void *from, size_t length);
void *memset(void *to, int value, size_t length);

typedef unsigned __attribute__((may_alias)) word;

/* Volatile, or an optimiser would turn each loop into a call to its own function. */
void *memcpy(void *to, const void *from, size_t length) {
    volatile char *target = to;
    const char *source = from;
    if (((size_t)to | (size_t)from) % sizeof(word) == 0) { /* as the entries of the table of parts are */
        for (; length >= sizeof(word); length -= sizeof(word)) {
            *(volatile word *)target = *(const word *)source;
            target += sizeof(word);
            source += sizeof(word);
        }
    }
    for (; length > 0; length--) {
        *target++ = *source++;
    }
    return to;
}

void *memmove(void *to, const void *from, size_t length) {
    volatile char *target = to;
    const char *source = from;
    for (size_t i = 0; i < length; i++) {
        size_t at = (size_t)to < (size_t)from ? i : length - 1 - i;
        target[at] = source[at];
    }
    return to;
}

void *memset(void *to, int value, size_t length) {
    for (volatile char *target = to; length > 0; length--) {
        *target++ = (char)value;
    }
    return to;
}
