/* Settings of the receiver image. Build with your own copy: boltseye firmware receiver --config my_config.h */
#ifndef RECEIVER_CONFIG_H
#define RECEIVER_CONFIG_H

#define CAMERA_BAUD 115200  /* USART1: TX PA9, RX PA10 */
#define CONSOLE_BAUD 115200 /* USART2: TX PA2 */

#endif
