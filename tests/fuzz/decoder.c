#include "decoder.h"

#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz.h"

REPLACES(pipe2, open_filled_pipe);
REPLACES(posix_spawn, spawn_nothing);
REPLACES(kill, kill_nothing);
REPLACES(waitpid, wait_for_nothing);

static bytes written;

void decoder_answers(bytes answer) {
    written = (bytes){answer.data, MIN(answer.size, PIPE_BUF)};
}

int open_filled_pipe(int ends[2], int flags) {
    (void)flags;
    REQUIRE(pipe(ends) == 0 && write(ends[1], written.data, written.size) >= 0);
    return 0;
}

int spawn_nothing(pid_t *id, const char *program, const posix_spawn_file_actions_t *files,
                  const posix_spawnattr_t *how, char *const *arguments, char *const *environment) {
    (void)program, (void)files, (void)how, (void)arguments, (void)environment;
    *id = INT_MAX;
    return 0;
}

int kill_nothing(pid_t id, int signal) {
    (void)id, (void)signal;
    return 0;
}

pid_t wait_for_nothing(pid_t id, int *status, int flags) {
    (void)flags;
    *status = 0;
    return id;
}
