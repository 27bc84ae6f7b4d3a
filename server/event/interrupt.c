#include "server/event/interrupt.h"

#include "server/event/loop.h"
#include "server/event/signals.h"

static bool wants_stop(void *context) {
    (void)context;
    return signals_want_stop();
}

bool wait_unless_stopped(uint64_t duration, error *err) {
    if (duration > 0)
        loop_run_until(wants_stop, NULL, duration);
    else
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    return !signals_want_stop() ||
           error_set(err, ERR_CANCELLED, "interrupted; run the same command again to resume");
}
