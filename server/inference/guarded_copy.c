#include "server/inference/guarded_copy.h"

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

static struct sigaction usual;
static _Thread_local sigjmp_buf *volatile way_out; /* NULL unless this thread is copying */

static void on_bus_error(int number, siginfo_t *info, void *context) {
    bool is_fault = info->si_code > 0; /* and not sent by a process */
    if (is_fault && way_out) {
        /* Restored here, so that a copy needs no system call to save it. */
        pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL);
        siglongjmp(*way_out, 1);
    }
    /* A fault comes again when this returns. */
    sigaction(number, &usual, NULL);
    if (!is_fault) raise(number);
}

void guarded_copy_prepare(void) {
    struct sigaction ours = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &ours, &usual);
}

bool guarded_copy(void *to, const void *from, size_t size) {
    sigjmp_buf here;
    if (sigsetjmp(here, 0)) {
        way_out = NULL;
        return false;
    }
    way_out = &here;
    /* Or the compiler may move the copy out from between the two. */
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(to, from, size);
    atomic_signal_fence(memory_order_seq_cst);
    way_out = NULL;
    return true;
}
