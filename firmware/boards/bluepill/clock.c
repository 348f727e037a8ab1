#include "clock.h"

#include <stdbool.h>

#include "stm32f103.h"

#define CR_HSEON (1u << 16)
#define CR_HSERDY (1u << 17)
#define CR_PLLON (1u << 24)
#define CR_PLLRDY (1u << 25)
#define CFGR_SW_PLL (2u << 0)
#define CFGR_SWS_PLL (2u << 2)
#define CFGR_APB1_HALF (4u << 8)
#define CFGR_PLL_FROM_HSE (1u << 16)
#define CFGR_PLL_TIMES(n) ((n##u - 2) << 18)
#define FLASH_PREFETCH_AND_TWO_WAITS 0x12u
#define SYSTICK_INTERRUPT_FROM_PROCESSOR_CLOCK 7u

static uint32_t hz;
static volatile uint32_t ms;

/* Gives up after some 40 ms. A crystal takes about 2. */
static bool comes_on(const volatile uint32_t *reg, uint32_t flag) {
    for (uint32_t tries = 50000; tries > 0; tries--) {
        if (*reg & flag) {
            return true;
        }
    }
    return false;
}

static uint32_t start_pll(void) {
    if (RCC->CR == 0) {
        return 24000000; /* no oscillator is on, yet we run: QEMU, whose clock is fixed */
    }
    RCC->CR |= CR_HSEON;
    bool crystal = comes_on(&RCC->CR, CR_HSERDY);
    FLASH_ACR = FLASH_PREFETCH_AND_TWO_WAITS;
    RCC->CFGR = CFGR_APB1_HALF | (crystal ? CFGR_PLL_FROM_HSE | CFGR_PLL_TIMES(9) : CFGR_PLL_TIMES(16));
    RCC->CR |= CR_PLLON;
    if (!comes_on(&RCC->CR, CR_PLLRDY)) {
        return 8000000;
    }
    RCC->CFGR |= CFGR_SW_PLL;
    (void)comes_on(&RCC->CFGR, CFGR_SWS_PLL); /* takes a few cycles once the PLL has locked */
    return crystal ? 72000000 : 64000000;
}

void clock_start(void) {
    hz = start_pll();
    SYSTICK->LOAD = hz / 1000 - 1;
    SYSTICK->VAL = 0;
    SYSTICK->CTRL = SYSTICK_INTERRUPT_FROM_PROCESSOR_CLOCK;
}

uint32_t clock_hz(void) {
    return hz;
}

uint32_t clock_ms(void) {
    return ms;
}

void SysTick_Handler(void) {
    ms++;
}
