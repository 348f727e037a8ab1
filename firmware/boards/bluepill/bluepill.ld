/* STM32F103C8. RAM fills from the bottom, so an image that uses under 8 kB also runs on QEMU's STM32F100. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 64K
    RAM (rw)   : ORIGIN = 0x20000000, LENGTH = 20K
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
        . += 2K;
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
