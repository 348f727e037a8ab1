/* Between the controller's IN_ and OUT_ bits and the pins that sorter_config.h names. */
#ifndef PINS_H
#define PINS_H

#include <stdint.h>

/* Every output starts off, and every input is pulled up. */
void pins_start(void);

uint32_t pins_read(void);
void pins_write(uint32_t outputs);

#endif
