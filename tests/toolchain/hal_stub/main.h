/* As much of ST's HAL as the example uses. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { HAL_OK, HAL_BUSY, HAL_UART_STATE_READY, HAL_UART_STATE_BUSY_RX };
enum { HAL_UART_ERROR_NONE = 0, HAL_UART_ERROR_ORE = 8 };

typedef struct {
    struct {
        uint32_t BaudRate;
    } Init;
    uint32_t RxState, ErrorCode;
    uint8_t *pRxBuffPtr;
} UART_HandleTypeDef;

#define __HAL_UART_CLEAR_OREFLAG(handle) ((void)(handle))

extern UART_HandleTypeDef huart1;

/* Not ST's: one byte comes in. The program ends with its input. */
bool interrupt(void);

uint32_t HAL_GetTick(void);
int HAL_UART_Receive_IT(UART_HandleTypeDef *handle, uint8_t *data, uint16_t size);
int HAL_UART_Transmit_IT(UART_HandleTypeDef *handle, uint8_t *data, uint16_t size);
void HAL_UART_RxCpltCallback(UART_HandleTypeDef *handle);
void HAL_UART_ErrorCallback(UART_HandleTypeDef *handle);
