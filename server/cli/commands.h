/* The commands. Each runs with the loop open, and returns the exit status. */
#pragma once

#include "config/options.h"

enum { EXIT_USAGE = 2 };

typedef struct command {
    const char *name, *arguments, *summary; /* `arguments` as in --help: "[PATH...]" */
    command_bit bit;                        /* 0 if it takes no options */
    int (*run)(const options *o);
    log_level usual_level;
} command;

int command_serve(const options *o);
int command_inspect(const options *o);
int command_pull(const options *o);
int command_health(const options *o);
int command_doctor(const options *o);
int command_get_runtime(const options *o);
int command_cutout(const options *o);
int command_run(const options *o);
int command_optimize(const options *o);

/* The tasks of `inferd run`, with spaces between. */
const char *command_task_names(void);
