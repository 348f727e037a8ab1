/* Plays standard input to the HAL example and writes its answers to standard output.
 * Byte 20 is lost to an overrun, and at byte 30 the HAL is locked when the interrupt asks for the next. */
#include <stdbool.h>
#include <stdio.h>

#include "camera_link.h"

static bool locked;

uint32_t HAL_GetTick(void) {
    return 0;
}

int HAL_UART_Receive_IT(UART_HandleTypeDef *handle, uint8_t *data, uint16_t size) {
    if (locked || size != 1 || handle->RxState != HAL_UART_STATE_READY) {
        return HAL_BUSY;
    }
    handle->pRxBuffPtr = data;
    handle->RxState = HAL_UART_STATE_BUSY_RX;
    return HAL_OK;
}

int HAL_UART_Transmit_IT(UART_HandleTypeDef *handle, uint8_t *data, uint16_t size) {
    (void)handle;
    return fwrite(data, 1, size, stdout) == size ? HAL_OK : HAL_BUSY;
}

int main(void) {
    static UART_HandleTypeDef uart = {{115200}, HAL_UART_STATE_READY, 0, NULL};
    camera_link_start(&uart);
    for (int at = 0, byte; (byte = getchar()) != EOF && uart.RxState == HAL_UART_STATE_BUSY_RX; at++) {
        uart.RxState = HAL_UART_STATE_READY;
        uart.ErrorCode = at == 20 ? HAL_UART_ERROR_ORE : 0;
        locked = at == 30;
        *uart.pRxBuffPtr = (uint8_t)byte;
        (uart.ErrorCode ? HAL_UART_ErrorCallback : HAL_UART_RxCpltCallback)(&uart);
        locked = false;
        if (camera_link_poll()) {
            fprintf(stderr, "holds %zu parts\n", camera_link_receiver()->count);
        }
    }
    return 0;
}
