/* Reads standard input with be_text.h, and prints each line's fields as a JSON list. Names are in hexadecimal. */
#include <stdio.h>

#include "be_text.h"

static void print_name(const char *name) {
    printf(",\"");
    for (; *name; name++) {
        printf("%02x", (uint8_t)*name);
    }
    printf("\"");
}

int main(void) {
    static be_text camera;
    const be_text_part *part = &camera.part;
    const be_text_scene *scene = &camera.scene;
    for (int byte = getchar(); byte != EOF; byte = getchar()) {
        be_text_event event = be_text_feed(&camera, (uint8_t)byte);
        if (event == BE_TEXT_SCENE) {
            printf("[%d,%d,%d,%d,%d", scene->in_view, scene->lines, scene->frame, scene->velocity_x, scene->velocity_y);
            print_name(scene->pause);
            puts("]");
        } else if (event == BE_TEXT_PART) {
            printf("[%d,%d,%d,%d,%d", part->id, part->label, part->x, part->y, part->heading_cdeg);
            printf(",%d,%d,%d", part->age_ms, part->pickable, part->frame);
            print_name(part->name);
            print_name(part->kind);
            print_name(part->size);
            puts("]");
        }
    }
    return 0;
}
