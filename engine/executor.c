#include "engine/executor.h"

#include <stdlib.h>

#include "base/clock.h"
#include "ipc/message.h"

#define LARGEST_KNOWN_RUN (64 * MIB)
/* Renewals may come in a burst; after that they take a twentieth of the time at most. */
#define LEAST_SPACING (10 * SECOND)
enum { BURST = 3, LOADS_OF_SPACING = 20 };

struct executor {
    const engine *engine;
    session *session;
    int socket;
    binding_cache *cache;
    run_path ceiling;

    example *known;
    bool renewal_owed;
    uint64_t spacing, paid_until;
    error failure;
};

executor *executor_create(const engine *e, session *s, int socket) {
    executor *x = xmalloc(sizeof *x);
    *x = (executor){.engine = e, .session = s, .socket = socket, .cache = cache_create(e, s)};
    return x;
}

void executor_destroy(executor *x) {
    cache_destroy(x->cache);
    session_unload(x->session);
    example_destroy(x->known);
    free(x);
}

session *executor_session(const executor *x) {
    return x->session;
}

binding_cache *executor_cache(const executor *x) {
    return x->cache;
}

run_path executor_ceiling(const executor *x) {
    return x->ceiling;
}

static void notify(const executor *x, message_kind kind, run_path path, const char *text) {
    buffer b = {0};
    message_begin(&b, kind);
    if (kind != MSG_RENEWING) message_put(&b, path);
    if (text) message_put_text(&b, text);
    message_send(x->socket, &b);
    buffer_free(&b);
}

void executor_announce(const executor *x, run_path proving) {
    notify(x, MSG_PROVING, proving, NULL);
}

void executor_limit(executor *x, run_path best) {
    x->ceiling = MIN(x->ceiling, best);
    if (x->ceiling == PATH_PLAIN) cache_clear(x->cache);
}

void executor_drop(executor *x, run_path failed, const error *why) {
    executor_limit(x, (run_path)(failed - 1));
    notify(x, MSG_DROPPED, failed, why->text);
}

static bool load(executor *x, error *err) {
    uint64_t started = clock_now();
    bool ok = session_load(x->session, x->ceiling == PATH_CAPTURED, err);
    x->spacing = MAX(LOADS_OF_SPACING * (clock_now() - started), LEAST_SPACING);
    if (ok || x->ceiling < PATH_CAPTURED) return ok;

    /* Only a load that succeeds without it shows that capture was what failed. */
    error refusal = *err;
    session_unload(x->session);
    if (!session_load(x->session, false, err)) return false;
    error_prepend(&refusal, "ONNX Runtime will not capture it");
    executor_drop(x, PATH_CAPTURED, &refusal);
    return true;
}

bool executor_load(executor *x, run_path best, error *err) {
    x->ceiling = best;
    if (best > PATH_PLAIN && !x->engine->backend.provider->capture_option)
        executor_drop(x, PATH_BOUND, &(error){.text = "its provider has no device buffers"});
    return load(x, err);
}

const error *executor_failure(const executor *x) {
    return x->failure.kind == ERR_NONE ? NULL : &x->failure;
}

static bool give_up(executor *x, const error *err) {
    x->failure = *err;
    return false;
}

bool executor_renew(executor *x, error *err) {
    notify(x, MSG_RENEWING, PATH_PLAIN, NULL);
    cache_clear(x->cache);
    session_unload(x->session);
    x->renewal_owed = false;
    x->paid_until = MAX(x->paid_until, clock_now()) + x->spacing;
    if (load(x, err)) return true;
    error_prepend(err, "a session could not be made anew");
    return give_up(x, err);
}

static bool can_afford_renewal(const executor *x) {
    return x->paid_until <= clock_now() + (BURST - 1) * x->spacing;
}

bool executor_wants_renewal(const executor *x) {
    bool captures_in_vain = session_captures(x->session) && x->ceiling < PATH_CAPTURED;
    return captures_in_vain || (x->renewal_owed && can_afford_renewal(x));
}

void executor_note_answer(executor *x, const feed *f, const tensor *outputs) {
    if (x->known || !x->engine->backend.provider->failures_linger) return;
    size_t size = feed_size(f);
    for (size_t i = 0; i < f->input_count; i++)
        if (f->inputs[i].whole.size == 0) return; /* it would reach no convolution */
    for (size_t i = 0; i < f->output_count; i++)
        size += outputs[i].size;
    if (size > LARGEST_KNOWN_RUN) return;
    x->known = example_copy(f);
    example_set_answer(x->known, outputs);
}

/* Other inputs may take another branch, and never come to the convolution that failed. */
static bool is_within_a_branch(const error *failure) {
    const char *text = failure->text;
    return strstr(text, "Conv") &&
           (strstr(text, "If node") || strstr(text, "Loop node") || strstr(text, "Scan node"));
}

static bool gives_the_known_answer(executor *x) {
    if (!x->known || is_within_a_branch(session_spoiled_by(x->session))) return false;
    example *again = example_copy(&x->known->feed);
    error ignored;
    bool ok = example_run(again, x->engine, x->session, &ignored) &&
              example_check(x->known, session_signature(x->session), again->answer, &ignored);
    example_destroy(again);
    return ok;
}

static bool mend(executor *x, bool by_renewal, error *err) {
    if (executor_failure(x)) return error_set(err, ERR_INTERNAL, "%s", x->failure.text);
    if (!session_spoiled_by(x->session)) return true;
    if (!backend_still_usable(&x->engine->backend, err)) return give_up(x, err);
    x->renewal_owed = true;
    return (!by_renewal && gives_the_known_answer(x)) || executor_renew(x, err);
}

bool executor_prepare(executor *x, error *err) {
    return mend(x, false, err);
}

void executor_settle(executor *x) {
    if (session_spoiled_by(x->session)) mend(x, can_afford_renewal(x), &(error){0});
}
