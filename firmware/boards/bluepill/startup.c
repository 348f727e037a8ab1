/* From reset to main(). */
#include "stm32f103.h"

extern uint32_t stack_top[], data_in_flash[], data_start[], data_end[], bss_start[], bss_end[];
int main(void);
void Reset_Handler(void);
void Unexpected_Handler(void);

/* A reset lets go of every pin, which is safer than spinning with a motor running. */
void Unexpected_Handler(void) {
    SCB_AIRCR = 0x05FA0004;
    for (;;) {
    }
}

void TIM2_IRQHandler(void) __attribute__((weak, alias("Unexpected_Handler")));

void Reset_Handler(void) {
    const uint32_t *from = data_in_flash;
    for (uint32_t *to = data_start; to != data_end; to++) {
        *to = *from++;
    }
    for (uint32_t *to = bss_start; to != bss_end; to++) {
        *to = 0;
    }
    main();
    Unexpected_Handler();
}

/* Jumping to an empty entry is a hard fault. */
__attribute__((section(".vectors"), used)) const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void), (*unused[11])(void), (*systick)(void);
    void (*irq[IRQ_COUNT])(void);
} vectors = {
    .stack = stack_top,
    .reset = Reset_Handler,
    .nmi = Unexpected_Handler,
    .hard_fault = Unexpected_Handler,
    .systick = SysTick_Handler,
    .irq = {[IRQ_TIM2] = TIM2_IRQHandler, [IRQ_USART1] = USART1_IRQHandler},
};
