/* Plays standard input to a project that uses the HAL, and writes its answers to standard output.
 *
 * As in ST's interrupt handler, an overrun sets ErrorCode, the byte that waits is delivered all the same, and
 * only then is ErrorCode looked at again; asking for a byte clears it.
 * OVERRUNS bytes are lost so, from byte 20 on. At the first, the HAL is also locked against the next request. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "main.h"

UART_HandleTypeDef huart1 = {{115200}, HAL_UART_STATE_READY, 0, NULL};
static bool locked;

__attribute__((weak)) void HAL_UART_ErrorCallback(UART_HandleTypeDef *handle) {
    (void)handle;
}

uint32_t HAL_GetTick(void) {
    return 0;
}

int HAL_UART_Receive_IT(UART_HandleTypeDef *handle, uint8_t *data, uint16_t size) {
    if (locked || size != 1 || handle->RxState != HAL_UART_STATE_READY) {
        return HAL_BUSY;
    }
    handle->pRxBuffPtr = data;
    handle->ErrorCode = HAL_UART_ERROR_NONE;
    handle->RxState = HAL_UART_STATE_BUSY_RX;
    return HAL_OK;
}

int HAL_UART_Transmit_IT(UART_HandleTypeDef *handle, uint8_t *data, uint16_t size) {
    (void)handle;
    return fwrite(data, 1, size, stdout) == size ? HAL_OK : HAL_BUSY;
}

static uint8_t next_byte(void) {
    int byte = getchar();
    if (byte == EOF || huart1.RxState != HAL_UART_STATE_BUSY_RX) {
        exit(byte != EOF);
    }
    return (uint8_t)byte;
}

bool interrupt(void) {
    static int count;
    bool overrun = count >= 20 && count < 20 + OVERRUNS;
    locked = overrun && count == 20;
    count++;
    *huart1.pRxBuffPtr = next_byte();
    if (overrun) {
        next_byte();
        huart1.ErrorCode |= HAL_UART_ERROR_ORE;
    }
    huart1.RxState = HAL_UART_STATE_READY;
    HAL_UART_RxCpltCallback(&huart1);
    if (overrun) {
        if (huart1.ErrorCode & HAL_UART_ERROR_ORE) {
            huart1.RxState = HAL_UART_STATE_READY;
        }
        HAL_UART_ErrorCallback(&huart1);
    }
    locked = false;
    return true;
}
