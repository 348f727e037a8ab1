/* The sorter image: control/ on a Blue Pill's pins, timer, UART and watchdog. */
#include "clock.h"
#include "pins.h"
#include "sorter.h"
#include "stm32f103.h"
#include "uart.h"

typedef struct {
    volatile uint32_t CR1, CR2, SMCR, DIER, SR, EGR, CCMR[2], CCER, CNT, PSC, ARR;
} timer_registers;

typedef struct {
    volatile uint32_t KR, PR, RLR;
} watchdog_registers;

#define TIM2 ((timer_registers *)0x40000000)
#define TIM_CR1_CEN 1u
#define TIM_DIER_UIE 1u

#define IWDG ((watchdog_registers *)0x40003000)
#define IWDG_UNLOCK 0x5555u
#define IWDG_START 0xCCCCu
#define IWDG_FEED 0xAAAAu
#define IWDG_COUNTS 2500u /* a quarter of a second, at a quarter of some 40 kHz */

#define RCC_CSR_RMVF (1u << 24)
#define RCC_CSR_IWDGRSTF (1u << 29)

static sorter the_sorter;
static volatile uint32_t outputs;

void TIM2_IRQHandler(void) {
    TIM2->SR = 0;
    pins_write(outputs); /* the previous tick's, so that pulses are evenly spaced however long a tick takes */
    outputs = gantry_tick(&the_sorter.head, pins_read());
}

static void timer_start(void) {
    RCC->APB1ENR |= RCC_APB1ENR_TIM2EN;
    NVIC_IPR[IRQ_USART1] = 0x10; /* steps come first; a byte can wait 87 us */
    TIM2->ARR = clock_hz() / (1000 * (uint32_t)machine.ticks_per_ms) - 1;
    TIM2->DIER = TIM_DIER_UIE;
    TIM2->CR1 = TIM_CR1_CEN;
    irq_enable(IRQ_TIM2);
}

static void watchdog_start(void) {
    if (RCC->CSR & RCC_CSR_IWDGRSTF) {
        gantry_trip(&the_sorter.head, BE_FAULT_WATCHDOG);
    }
    RCC->CSR |= RCC_CSR_RMVF;
    IWDG->KR = IWDG_START;
    IWDG->KR = IWDG_UNLOCK;
    IWDG->RLR = IWDG_COUNTS;
}

int main(void) {
    pins_start();
    clock_start();
    sorter_init(&the_sorter);
    watchdog_start();
    timer_start();
    camera_uart_start((uint32_t)machine.baud);
    for (;;) {
        uint8_t byte;
        uint32_t arrived_ms;
        while (camera_uart_get(&byte, &arrived_ms)) {
            sorter_feed(&the_sorter, byte, clock_ms() - arrived_ms);
        }
        the_sorter.link.receiver.counters.overruns = camera_uart_overruns();
        camera_uart_send(the_sorter.link.reply, sorter_reply(&the_sorter));
        if (sorter_think(&the_sorter)) {
            IWDG->KR = IWDG_FEED;
        }
        if (!camera_uart_pump()) {
            wait_for_interrupt(); /* a tick at most */
        }
    }
}
