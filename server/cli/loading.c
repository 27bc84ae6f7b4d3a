#include "server/cli/loading.h"

#include "server/cli/signals.h"
#include "server/loop.h"

static bool is_over(void *context) {
    const fleet *f = context;
    return f->unsettled == 0 || fleet_failure(f) || signals_want_stop();
}

bool await_loading(fleet *f, error *err) {
    loop_run_until(is_over, f, FOREVER);
    if (fleet_failure(f)) {
        *err = *fleet_failure(f);
        return false;
    }
    return f->failed < f->model_count || error_set(err, ERR_INVALID, "no model could be loaded");
}
