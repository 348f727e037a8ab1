/* A board for a PC: the sorter with a timer, a UART at line rate, motors that count its pulses, and switches
 * that those motors press. simulation/controller.py drives it, and so does the fuzzer. */
#ifndef BENCH_H
#define BENCH_H

#include "sorter.h"

#define BENCH_WIRE_SIZE 16384u /* a power of two */

typedef struct {
    uint8_t bytes[BENCH_WIRE_SIZE];
    uint32_t sent, arrived, taken; /* counts of bytes */
    int32_t progress;              /* of the byte on its way */
} bench_wire;

/* What can be seen from outside. Python mirrors this structure. */
typedef struct {
    int64_t ticks;
    int32_t steps[AXIS_COUNT]; /* from the machine's origin */
    int32_t pulses;            /* in all, taken or not */
    uint32_t outputs;
    uint32_t forced_on, forced_off; /* IN_ bits: what a hand or a broken switch does */
    int32_t stalled;                /* the main loop hangs */
    int32_t state, fault;
    int32_t claims, claimed_track, claimed_age_ms; /* how many so far, and the newest */
} bench_panel;

typedef struct {
    bench_panel panel;
    bench_wire to_sorter, from_sorter;
    int32_t home_steps[AXIS_TURN], far_steps[AXIS_Z];
    sorter firmware;
} bench;

size_t bench_size(void);
const machine_config *bench_machine(void);
int32_t bench_stale_ms(bool on_belt);

/* Power-up. The bench is zeroed before the first; after that the motors stay where they are. */
void bench_restart(bench *self);

/* Returns early, with true, when a part is claimed or the gripper switches. */
bool bench_run_until(bench *self, int64_t ticks);

/* Each returns how many bytes it took, or gave. */
size_t bench_write(bench *self, const uint8_t *bytes, size_t length);
size_t bench_read(bench *self, uint8_t *bytes, size_t room);

#endif
