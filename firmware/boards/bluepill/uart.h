/* The camera on USART1 (TX PA9, RX PA10), and text out on USART2 (TX PA2). 8N1. Nothing here waits. */
#ifndef UART_H
#define UART_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* After clock_start. */
void camera_uart_start(uint32_t baud);
void console_uart_start(uint32_t baud);

/* The oldest byte that the interrupt has received. False if there is none. */
bool camera_uart_get(uint8_t *byte, uint32_t *arrived_ms);

/* How often bytes were lost, by the UART or by its queue. */
uint16_t camera_uart_overruns(void);

/* Start sending. The bytes are not copied, so leave them alone until they have gone. */
void camera_uart_send(const uint8_t *bytes, size_t length);
void console_uart_send(const char *text, size_t length);

/* Hand the UART its next byte. Call them on every pass of the main loop, which must not sleep
 * while one returns true: there is more to send. */
bool camera_uart_pump(void);
bool console_uart_pump(void);

#endif
