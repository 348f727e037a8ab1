/* A Blue Pill that reads text lines with be_text.h, and prints what it has read on its second UART.
 * A name is printed as the numbers of its bytes, so that nothing in it can break the printout. */
#include "be_labels.h"
#include "be_text.h"
#include "clock.h"
#include "stm32f103.h"
#include "uart.h"

static char out[1024];
static size_t filled;

static void put_text(const char *text) {
    while (*text) {
        out[filled++] = *text++;
    }
}

static void put_digits(uint32_t value) {
    if (value >= 10) {
        put_digits(value / 10);
    }
    out[filled++] = (char)('0' + value % 10);
}

static void put_number(const char *caption, int32_t value) {
    put_text(caption);
    put_text(value < 0 ? "-" : "");
    put_digits(value < 0 ? 0u - (uint32_t)value : (uint32_t)value);
}

static void put_name(const char *caption, const char *name) {
    for (put_text(caption); *name; name++) {
        put_number("_", (uint8_t)*name);
    }
}

static void print(void) {
    put_text("\n");
    console_uart_send(out, filled);
    while (console_uart_pump()) {
    }
    filled = 0;
}

static void print_scene(const be_text *camera) {
    put_number("end\nscene in_view=", camera->scene.in_view);
    put_number(" frame=", (int32_t)camera->scene.frame);
    put_number(" damaged=", camera->damaged);
    print();
}

static void print_part(const be_text_part *part) {
    put_name("part name=", part->name);
    put_name(" listed=", be_label_name(part->label));
    put_name(" kind=", part->kind);
    put_number(" x=", part->x);
    put_number(" y=", part->y);
    put_number(" heading=", part->heading_cdeg);
    print();
}

int main(void) {
    static be_text camera;
    uint32_t printed_ms = 0;
    clock_start();
    console_uart_start(115200);
    camera_uart_start(115200);
    put_text("scene");
    print();
    for (;;) {
        uint8_t byte;
        uint32_t arrived_ms;
        if (camera_uart_get(&byte, &arrived_ms)) {
            be_text_event event = be_text_feed(&camera, byte);
            if (event == BE_TEXT_SCENE) {
                print_scene(&camera);
            } else if (event == BE_TEXT_PART) {
                print_part(&camera.part);
            }
        } else if (camera.scene.in_view == 0 && clock_ms() - printed_ms > 1000) {
            printed_ms = clock_ms(); /* a sign of life */
            print_scene(&camera);
        } else {
            wait_for_interrupt();
        }
    }
}
