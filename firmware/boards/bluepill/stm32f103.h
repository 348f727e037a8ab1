/* The few registers of the STM32F103 that every image needs. Names follow ST's manual RM0008. */
#ifndef STM32F103_H
#define STM32F103_H

#include <stdint.h>

typedef struct {
    volatile uint32_t CR, CFGR, CIR, APB2RSTR, APB1RSTR, AHBENR, APB2ENR, APB1ENR, BDCR, CSR;
} rcc_registers;

typedef struct {
    volatile uint32_t CR[2], IDR, ODR, BSRR, BRR;
} gpio_registers;

typedef struct {
    volatile uint32_t SR, DR, BRR, CR1;
} usart_registers;

typedef struct {
    volatile uint32_t CTRL, LOAD, VAL;
} systick_registers;

#define RCC ((rcc_registers *)0x40021000)
#define GPIOA ((gpio_registers *)0x40010800)
#define GPIOB ((gpio_registers *)0x40010C00)
#define GPIOC ((gpio_registers *)0x40011000)
#define USART1 ((usart_registers *)0x40013800)
#define USART2 ((usart_registers *)0x40004400)
#define SYSTICK ((systick_registers *)0xE000E010)
#define FLASH_ACR (*(volatile uint32_t *)0x40022000)
#define NVIC_ISER ((volatile uint32_t *)0xE000E100)
#define NVIC_ICER ((volatile uint32_t *)0xE000E180)
#define NVIC_IPR ((volatile uint8_t *)0xE000E400) /* a byte each; the top four bits count, and 0 is most urgent */
#define SCB_AIRCR (*(volatile uint32_t *)0xE000ED0C)

#define RCC_APB2ENR_AFIOEN (1u << 0)
#define RCC_APB2ENR_IOPAEN (1u << 2)
#define RCC_APB2ENR_IOPBEN (1u << 3)
#define RCC_APB2ENR_IOPCEN (1u << 4)
#define RCC_APB2ENR_USART1EN (1u << 14)
#define RCC_APB1ENR_TIM2EN (1u << 0)
#define RCC_APB1ENR_USART2EN (1u << 17)

enum { IRQ_TIM2 = 28, IRQ_USART1 = 37, IRQ_COUNT = 43 };

/* The four configuration bits of a pin. A pulled input is pulled up if its output bit is set. */
typedef enum { GPIO_OUTPUT = 0x2, GPIO_INPUT_PULLED = 0x8, GPIO_ALTERNATE = 0xA } gpio_mode;

static inline void gpio_set_mode(gpio_registers *port, unsigned pin, gpio_mode mode) {
    unsigned shift = pin % 8 * 4;
    port->CR[pin / 8] = (port->CR[pin / 8] & ~(0xFu << shift)) | (uint32_t)mode << shift;
}

static inline void irq_enable(unsigned irq) {
    NVIC_ISER[irq / 32] = 1u << irq % 32;
}

static inline void irq_disable(unsigned irq) {
    NVIC_ICER[irq / 32] = 1u << irq % 32;
}

static inline void wait_for_interrupt(void) {
    __asm__ volatile("wfi" ::: "memory");
}

/* An image defines the handlers that it uses. The others, and every fault, reset the chip. */
void SysTick_Handler(void);
void TIM2_IRQHandler(void);
void USART1_IRQHandler(void);

#endif
