/* The receiver image: listens to the camera on USART1, and prints what it holds on USART2. */
#include "be_session.h"
#include "clock.h"
#include "receiver_config.h"
#include "report.h"
#include "stm32f103.h"
#include "uart.h"

#define LED_PIN 13u /* of port C */

static be_session session;
static report printing;
static uint32_t scenes;

static void listen(void) {
    static const be_status status = {.state = BE_STATE_LISTENING};
    uint8_t byte;
    uint32_t arrived_ms;
    while (camera_uart_get(&byte, &arrived_ms)) {
        be_event event = be_session_feed(&session, byte, arrived_ms);
        if (event == BE_EVENT_SCENE) {
            scenes++;
            GPIOC->ODR ^= 1u << LED_PIN;
            /* Your own code goes here: session.receiver.parts[0 .. session.receiver.count - 1] */
        } else if (event == BE_EVENT_COMMAND) {
            session.refused = true; /* there is no machine to command */
        }
    }
    session.receiver.counters.overruns = camera_uart_overruns();
    camera_uart_send(session.reply, be_session_reply(&session, &status, clock_ms()));
}

int main(void) {
    clock_start();
    RCC->APB2ENR |= RCC_APB2ENR_IOPCEN;
    gpio_set_mode(GPIOC, LED_PIN, GPIO_OUTPUT);
    be_session_init(&session, CAMERA_BAUD);
    console_uart_start(CONSOLE_BAUD);
    camera_uart_start(CAMERA_BAUD);
    for (;;) {
        listen();
        bool busy = camera_uart_pump();
        if (console_uart_pump()) {
            busy = true;
        } else if (report_next_line(&printing, &session.receiver, scenes, clock_ms())) {
            console_uart_send(printing.line, printing.length);
            busy = true;
        }
        if (!busy) {
            wait_for_interrupt(); /* a millisecond at most */
        }
    }
}
