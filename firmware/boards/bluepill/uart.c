#include "uart.h"

#include "be_queue.h"
#include "clock.h"
#include "stm32f103.h"

#define SR_ORE (1u << 3)
#define SR_RXNE (1u << 5)
#define SR_TXE (1u << 7)
#define CR1_RE (1u << 2)
#define CR1_TE (1u << 3)
#define CR1_RXNEIE (1u << 5)
#define CR1_UE (1u << 13)

typedef struct {
    const uint8_t *next;
    size_t left;
} outgoing;

static be_queue incoming;
static outgoing to_camera, to_console;

void camera_uart_start(uint32_t baud) {
    RCC->APB2ENR |= RCC_APB2ENR_IOPAEN | RCC_APB2ENR_USART1EN;
    USART1->BRR = (clock_hz() + baud / 2) / baud;
    USART1->CR1 = CR1_UE | CR1_TE | CR1_RE | CR1_RXNEIE;
    GPIOA->BSRR = 1u << 10; /* pulled up, an unplugged line is silent */
    gpio_set_mode(GPIOA, 10, GPIO_INPUT_PULLED);
    gpio_set_mode(GPIOA, 9, GPIO_ALTERNATE);
    irq_enable(IRQ_USART1);
}

void console_uart_start(uint32_t baud) {
    RCC->APB2ENR |= RCC_APB2ENR_IOPAEN;
    RCC->APB1ENR |= RCC_APB1ENR_USART2EN;
    USART2->BRR = (clock_hz() / 2 + baud / 2) / baud;
    USART2->CR1 = CR1_UE | CR1_TE;
    gpio_set_mode(GPIOA, 2, GPIO_ALTERNATE);
}

void USART1_IRQHandler(void) {
    if (be_queue_is_full(&incoming)) {
        irq_disable(IRQ_USART1); /* the UART holds one more byte, and reports an overrun after that */
        return;
    }
    /* Reading SR and then DR clears an overrun. Left set, it would raise this interrupt for ever. */
    uint32_t status = USART1->SR;
    if (status & (SR_RXNE | SR_ORE)) {
        uint8_t byte = (uint8_t)USART1->DR;
        if (status & SR_RXNE) {
            be_queue_put(&incoming, byte, clock_ms());
        }
        if (status & SR_ORE) {
            incoming.overruns++;
        }
    }
}

bool camera_uart_get(uint8_t *byte, uint32_t *arrived_ms) {
    bool got = be_queue_get(&incoming, clock_ms(), byte, arrived_ms);
    if (got) {
        irq_enable(IRQ_USART1);
    }
    return got;
}

uint16_t camera_uart_overruns(void) {
    return incoming.overruns;
}

void camera_uart_send(const uint8_t *bytes, size_t length) {
    if (length > 0) {
        to_camera = (outgoing){bytes, length};
    }
}

void console_uart_send(const char *text, size_t length) {
    to_console = (outgoing){(const uint8_t *)text, length};
}

/* Polled, because QEMU never raises the transmit interrupt. */
static bool pump(usart_registers *usart, outgoing *out) {
    if (out->left > 0 && usart->SR & SR_TXE) {
        usart->DR = *out->next++;
        out->left--;
    }
    return out->left > 0;
}

bool camera_uart_pump(void) {
    return pump(USART1, &to_camera);
}

bool console_uart_pump(void) {
    return pump(USART2, &to_console);
}
