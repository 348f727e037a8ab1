/* The processor's clock, and milliseconds from SysTick. */
#ifndef CLOCK_H
#define CLOCK_H

#include <stdint.h>

/* 72 MHz from the 8 MHz crystal; 64 MHz from the internal oscillator if the crystal does not start. */
void clock_start(void);

/* Of the processor, of the APB2 bus and of every timer. APB1 runs at half of it. */
uint32_t clock_hz(void);

uint32_t clock_ms(void);

#endif
