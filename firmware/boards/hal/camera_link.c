/* An example to edit. */
#include "camera_link.h"

#include "be_queue.h"
#include "be_session.h"

static UART_HandleTypeDef *uart;
static be_session session;
static be_queue queue;
static uint8_t incoming;

static void receive_next(void) {
    (void)HAL_UART_Receive_IT(uart, &incoming, 1);
}

void camera_link_start(UART_HandleTypeDef *handle) {
    uart = handle;
    be_session_init(&session, handle->Init.BaudRate);
    __HAL_UART_CLEAR_OREFLAG(uart); /* the camera may have been talking since before we started */
    receive_next();
}

/* Asking for the next byte clears ErrorCode, so this must come first. Both callbacks may see one overrun. */
static void count_overrun(void) {
    if (uart->ErrorCode & HAL_UART_ERROR_ORE) {
        uart->ErrorCode &= ~(uint32_t)HAL_UART_ERROR_ORE;
        queue.overruns++;
    }
}

void camera_link_on_byte(UART_HandleTypeDef *handle) {
    if (handle == uart) {
        count_overrun();
        be_queue_put(&queue, incoming, HAL_GetTick());
        receive_next();
    }
}

/* On an overrun the HAL may stop receiving, for good unless it is asked again. */
void camera_link_on_error(UART_HandleTypeDef *handle) {
    if (handle == uart && uart->RxState == HAL_UART_STATE_READY) {
        count_overrun();
        __HAL_UART_CLEAR_OREFLAG(uart); /* on an F1 or F4 this reads, and so loses, a byte that waits */
        receive_next();
    }
}

bool camera_link_poll(void) {
    static const be_status status = {.state = BE_STATE_LISTENING};
    bool new_scene = false;
    uint8_t byte;
    uint32_t arrived_ms;
    while (be_queue_get(&queue, HAL_GetTick(), &byte, &arrived_ms)) {
        be_event event = be_session_feed(&session, byte, arrived_ms);
        if (event == BE_EVENT_SCENE) {
            new_scene = true;
        } else if (event == BE_EVENT_COMMAND) {
            session.refused = true; /* or obey session.command */
        }
    }
    session.receiver.counters.overruns = queue.overruns;

    size_t length = be_session_reply(&session, &status, HAL_GetTick());
    if (length > 0) {
        (void)HAL_UART_Transmit_IT(uart, session.reply, (uint16_t)length);
    }
    /* Older HALs share a lock between sending and receiving, so the interrupt's request can be turned down. */
    if (uart->RxState == HAL_UART_STATE_READY) {
        receive_next();
    }
    return new_scene;
}

const be_receiver *camera_link_receiver(void) {
    return &session.receiver;
}
