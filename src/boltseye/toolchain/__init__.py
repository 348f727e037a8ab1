"""Building the STM32 firmware, and the C headers that Python generates for it."""
