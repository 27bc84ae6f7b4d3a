#include "puppet.h"

#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"
#include "server/event/loop.h"
#include "server/runners/channel.h"

REPLACES(uv_spawn, start_puppet);
REPLACES(uv_process_kill, kill_puppet);
REPLACES(channel_open, open_to_puppet);
ORIGINAL(channel_open, open_channel);

static struct puppet {
    uv_process_t *process;
    uv_exit_cb on_exit;
    int sockets[PUPPET_SOCKETS], outputs, signal;
    size_t socket_count;
} puppet;

channel *open_to_puppet(channel_handler *handler, void *owner, int *peer, error *err) {
    channel *c = open_channel(handler, owner, peer, err);
    REQUIRE(c && puppet.socket_count < PUPPET_SOCKETS);
    puppet.sockets[puppet.socket_count++] = dup(*peer);
    return c;
}

int start_puppet(uv_loop_t *loop, uv_process_t *process, const uv_process_options_t *how) {
    /* The front will close the handle, so libuv must know it as something. */
    _Static_assert(sizeof(uv_idle_t) <= sizeof *process, "one stands in for the other");
    uv_idle_init(loop, (uv_idle_t *)process);
    process->pid = INT32_MAX;
    puppet.process = process;
    puppet.on_exit = how->exit_cb;
    puppet.outputs = how->stdio[RUNNER_OUTPUTS_FD].data.fd;
    return 0;
}

int kill_puppet(uv_process_t *process, int signal) {
    REQUIRE(process == puppet.process);
    puppet.signal = signal;
    return 0;
}

void puppet_say(puppet_socket on, bytes data) {
    if (on >= puppet.socket_count) return;
    send(puppet.sockets[on], data.data, data.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

void puppet_store(bytes data) {
    REQUIRE(pwrite(puppet.outputs, data.data, data.size, 0) >= 0);
}

bool puppet_is_killed(void) {
    return puppet.signal != 0;
}

void puppet_exit(void) {
    for (size_t i = 0; i < puppet.socket_count; i++)
        close(puppet.sockets[i]);
    puppet.on_exit(puppet.process, 0, puppet.signal);
    puppet = (struct puppet){0};
}
