#include <stdlib.h>

#include "server/cli/commands.h"
#include "server/runners/choose_devices.h"
#include "server/runners/doctor_report.h"

int command_doctor(const options *o) {
    error err;
    shared_arena *inputs = shared_arena_create(ARENA_WRITER, &err);
    if (!inputs) {
        log_error("%s", err.text);
        return EXIT_FAILURE;
    }
    device_set devices;
    devices_init(&devices, o, inputs);
    bool usable = devices_choose(&devices, true, &err);

    buffer out = {0};
    (o->json ? doctor_report_put_json : doctor_report_put_text)(&out, &devices,
                                                                usable ? NULL : &err);
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);

    devices_stop(&devices);
    devices_free(&devices);
    shared_arena_destroy(inputs);
    return usable ? EXIT_SUCCESS : EXIT_FAILURE;
}
