/* STM32F103C8. It has 20 kB of RAM, but the STM32F100 that QEMU emulates has 8: one image serves both. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 64K
    RAM (rw)   : ORIGIN = 0x20000000, LENGTH = 8K
}

ENTRY(Reset_Handler)

SECTIONS {
    .text : {
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.*)
        . = ALIGN(4);
    } > FLASH

    /* Lowest in RAM, so that running out of stack is a fault and not a silent change to the variables. */
    .stack (NOLOAD) : {
        . += 1K;
        stack_top = .;
    } > RAM

    .bss (NOLOAD) : ALIGN(4) {
        bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(4);
        bss_end = .;
    } > RAM

    .data : ALIGN(4) {
        data_start = .;
        *(.data .data.*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);

    /DISCARD/ : { *(.ARM.exidx* .ARM.extab*) }
}
