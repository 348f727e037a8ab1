/* The receiver in a project that uses ST's HAL (CubeMX, CubeIDE, Keil).
 *
 * In CubeMX: make a UART asynchronous, 115200 8N1, and tick its global interrupt under NVIC. Then in main.c:
 *
 *     camera_link_start(&huart1);                  // USER CODE 2
 *     while (1) {
 *         if (camera_link_poll()) {                // USER CODE 3
 *             const be_receiver *camera = camera_link_receiver();
 *             for (size_t i = 0; i < camera->count; i++) {
 *                 use(camera->parts[i].kind, camera->parts[i].x, camera->parts[i].y);
 *             }
 *         }
 *     }
 */
#ifndef CAMERA_LINK_H
#define CAMERA_LINK_H

#include "be_receiver.h"
#include "main.h"

#ifdef __cplusplus
extern "C" {
#endif

void camera_link_start(UART_HandleTypeDef *handle);

/* For HAL_UART_RxCpltCallback and HAL_UART_ErrorCallback to call, as camera_link_callbacks.c does.
 * They ignore other UARTs. */
void camera_link_on_byte(UART_HandleTypeDef *handle);
void camera_link_on_error(UART_HandleTypeDef *handle);

/* True if a scene has come since the last call. Call it every 20 ms or bytes will be lost,
 * and every 2 ms if the camera is to get its answers. */
bool camera_link_poll(void);

const be_receiver *camera_link_receiver(void);

#ifdef __cplusplus
}
#endif
#endif
