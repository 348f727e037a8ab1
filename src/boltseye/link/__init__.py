"""The serial link to the STM32. docs/protocol.md draws the bytes."""
