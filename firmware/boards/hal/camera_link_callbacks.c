/* If your project already has these two callbacks, delete this file, and add its two calls to yours. */
#include "camera_link.h"

void HAL_UART_RxCpltCallback(UART_HandleTypeDef *handle) {
    camera_link_on_byte(handle);
}

void HAL_UART_ErrorCallback(UART_HandleTypeDef *handle) {
    camera_link_on_error(handle);
}
