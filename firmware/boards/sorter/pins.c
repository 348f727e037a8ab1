#include "pins.h"

#include "gantry.h"
#include "sorter_config.h"
#include "stm32f103.h"

#define PA(number) (0x00 | (number))
#define PB(number) (0x10 | (number))
#define PC(number) (0x20 | (number))
#define INVERTED(pin) ((pin) ^ 0x80)

#define AFIO_MAPR (*(volatile uint32_t *)0x40010004)
#define AFIO_MAPR_SWD_ONLY (2u << 24)

/* In the order of the IN_ and OUT_ bits. */
#define INPUTS(each) \
    each(X_HOME_PIN) each(Y_HOME_PIN) each(Z_HOME_PIN) each(FAR_LIMITS_PIN) each(EMERGENCY_STOP_PIN) each(BUTTON_PIN)
#define OUTPUTS(each) \
    each(X_STEP_PIN) each(Y_STEP_PIN) each(Z_STEP_PIN) each(TURN_STEP_PIN) \
    each(X_DIR_PIN) each(Y_DIR_PIN) each(Z_DIR_PIN) each(TURN_DIR_PIN) \
    each(ENABLE_PIN) each(GRIPPER_PIN) each(LAMP_PIN)

/* Masks add up to what they OR to only if no two are the same. */
#define RESERVED(each) each(PA(9)) each(PA(10)) each(PA(13)) each(PA(14))
#define PLUS(pin) +(1ull << ((pin) & 0x3F))
#define OR(pin) | (1ull << ((pin) & 0x3F))
#if (0 INPUTS(PLUS) OUTPUTS(PLUS) RESERVED(PLUS)) != (0 INPUTS(OR) OUTPUTS(OR) RESERVED(OR))
#error "a pin is used twice, or is one of PA9, PA10 (the camera's), PA13 and PA14 (the ST-Link's)"
#endif

#define LISTED(pin) pin,
static const uint8_t input_pins[IN_COUNT] = {INPUTS(LISTED)};
static const uint8_t output_pins[OUT_COUNT] = {OUTPUTS(LISTED)};
static gpio_registers *const ports[] = {GPIOA, GPIOB, GPIOC};

static uint32_t written;

static gpio_registers *port_of(unsigned pin) {
    return ports[pin >> 4 & 3];
}

static void write_pin(unsigned pin, uint32_t on) {
    port_of(pin)->BSRR = (on ^ pin >> 7 ? 1u : 1u << 16) << pin % 16;
}

void pins_start(void) {
    RCC->APB2ENR |= RCC_APB2ENR_AFIOEN | RCC_APB2ENR_IOPAEN | RCC_APB2ENR_IOPBEN | RCC_APB2ENR_IOPCEN;
    AFIO_MAPR = AFIO_MAPR_SWD_ONLY; /* frees PA15, PB3 and PB4 from JTAG */
    for (int i = 0; i < OUT_COUNT; i++) {
        write_pin(output_pins[i], 0); /* before it is driven, so that it never blips on */
        gpio_set_mode(port_of(output_pins[i]), output_pins[i] % 16, GPIO_OUTPUT);
    }
    for (int i = 0; i < IN_COUNT; i++) {
        port_of(input_pins[i])->BSRR = 1u << input_pins[i] % 16;
        gpio_set_mode(port_of(input_pins[i]), input_pins[i] % 16, GPIO_INPUT_PULLED);
    }
}

/* Written out pin by pin, for the compiler to fold: this runs on every tick. */
uint32_t pins_read(void) {
    const uint32_t levels[] = {GPIOA->IDR, GPIOB->IDR, GPIOC->IDR};
    uint32_t inputs = 0, bit = 0;
#define READ(pin) inputs |= ((levels[(pin) >> 4 & 3] >> (pin) % 16 & 1) ^ (pin) >> 7) << bit++;
    INPUTS(READ)
    return inputs;
}

void pins_write(uint32_t outputs) {
    uint32_t changed = outputs ^ written;
    written = outputs;
    for (const uint8_t *pin = output_pins; changed != 0; pin++, changed >>= 1, outputs >>= 1) {
        if (changed & 1) {
            write_pin(*pin, outputs & 1);
        }
    }
}
