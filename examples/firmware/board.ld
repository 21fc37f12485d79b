/* Arm's MPS2 board with the AN386 image, cut down to the sizes that the Makefile gives. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = flash_size
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = ram_size
}

ENTRY(on_reset)

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text .text.*)
    . = ALIGN(4);
    constructors_begin = .;
    KEEP(*(.init_array))
    constructors_end = .;
  } > FLASH
  .rodata : { *(.rodata .rodata.*) . = ALIGN(4); } > FLASH
  /DISCARD/ : { *(.ARM.exidx*) }

  /* The stack comes first: nothing lies below it, so an overflow is a fault. */
  .stack (NOLOAD) : { stack_begin = .; . += stack_size; stack_end = .; } > RAM
  .data : { data_begin = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  data_values = LOADADDR(.data);
  .bss (NOLOAD) : { zeros_begin = .; *(.bss .bss.*) . = ALIGN(4); zeros_end = .; } > RAM
}
