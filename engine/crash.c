#include "engine/crash.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ipc/message.h"

static _Thread_local int blamed_socket = -1;
static struct sigaction previous[NSIG];

static void on_crash(int number, siginfo_t *info, void *context) {
    (void)context;
    bool is_fault = info->si_code > 0;
    /* A signal from outside lands on any thread, and says nothing about it. */
    if (blamed_socket >= 0 && (is_fault || info->si_pid == getpid()))
        send(blamed_socket, &(message_header){.kind = MSG_CRASHED}, sizeof(message_header),
             MSG_NOSIGNAL | MSG_DONTWAIT);

    /* A fault happens again when this returns, with its address intact for a debugger. */
    sigaction(number, &previous[number], NULL);
    if (!is_fault) raise(number);
}

void crash_install_handlers(void) {
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], &action, &previous[numbers[i]]);
}

void crash_blame(int socket) {
    blamed_socket = socket;
}
