#include "providers/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "ipc/records.h"
#include "providers/library.h"

enum { LONGEST_TEXT = 1024 };

static void send_and_free(buffer *b) {
    message_send(RUNNER_CONTROL_FD, b);
    buffer_free(b);
}

static void send_finding(finding f) {
    buffer b = {0};
    if (!f.looked) f.looked = "";
    if (!f.cure) f.cure = "";
    message_begin(&b, MSG_FINDING);
    finding_put(&b, &f);
    send_and_free(&b);
}

#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        vsnprintf(text, sizeof(text), format, args);                                               \
        va_end(args);                                                                              \
    } while (0)

void report_step(const char *format, ...) {
    char text[LONGEST_TEXT];
    FORMAT_INTO(text, format);
    buffer b = {0};
    message_begin(&b, MSG_STEP);
    message_put_text(&b, text);
    send_and_free(&b);
}

void report_ok(const char *topic, const char *format, ...) {
    char text[LONGEST_TEXT];
    FORMAT_INTO(text, format);
    send_finding((finding){FINDING_OK, topic, .text = text});
}

void report_note(const char *topic, const char *format, ...) {
    char text[LONGEST_TEXT];
    FORMAT_INTO(text, format);
    send_finding((finding){FINDING_NOTE, topic, .text = text});
}

bool report_problem(report *r, finding problem) {
    r->failed = true;
    problem.level = FINDING_PROBLEM;
    send_finding(problem);
    return false;
}

void report_hardware(const hardware *h) {
    buffer b = {0};
    message_begin(&b, MSG_HARDWARE);
    hardware_put(&b, h);
    send_and_free(&b);
}

void *report_library(report *r, const char *name, const char *folders, const char *cure) {
    library_fault fault;
    report_step("loading %s", name);
    void *library = library_open(name, folders, &fault);
    if (library) return library;

    char *places = *fault.missing ? library_places(folders) : NULL;
    if (strncmp(fault.missing, "libz.", 5) == 0)
        cure = "install zlib (zlib1g on Debian and Ubuntu)";
    report_problem(r, (finding){.topic = *fault.missing ? fault.missing : name,
                                .text = fault.err.text,
                                .looked = places,
                                .cure = places ? cure : NULL});
    free(places);
    return NULL;
}
