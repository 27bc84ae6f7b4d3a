#include "engine/session.h"

#include <assert.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/describe.h"
#include "engine/diagnose.h"
#include "providers/device_lock.h"

#define GRAPH_ID "gpu_graph_id"

struct session {
    const backend *backend;
    const char *path;
    const pair_list *provider_options;
    /* Without capture, and with it. A provider that is attached cannot be given other options. */
    struct {
        OrtSessionOptions *options;
        bool attached;
    } setups[2];
    OrtRunOptions *run_options;

    pthread_t owner;
    signature signature;
    const char **input_names, **output_names; /* reused for each run, as are the values */
    OrtValue **input_values;

    /* Of this loading. */
    OrtSession *loaded;
    OrtAllocator *pinned;
    node_count placement;
    bool captures;
    bool must_shrink; /* its next run is to bring the arena back under its cap */
    size_t graphs;
    uint64_t runs;
    uint64_t traced_runs; /* 0 unless it is being profiled */
    error spoiled_by;
};

static bool on_owner_thread(const session *s) {
    return pthread_equal(s->owner, pthread_self());
}

static bool create_options(const engine *e, OrtSessionOptions **out, error *err) {
    return ort_ok(ort->CreateSessionOptions(out), err) &&
           op_libraries_register(&e->op_libraries, *out, err);
}

session *session_create(const engine *e, const char *path, const pair_list *provider_options,
                        error *err) {
    session *s = xmalloc(sizeof *s);
    *s = (session){.backend = &e->backend, .path = path, .provider_options = provider_options};
    if (create_options(e, &s->setups[false].options, err) &&
        create_options(e, &s->setups[true].options, err) &&
        ort_ok(ort->CreateRunOptions(&s->run_options), err) &&
        /* A run that names no graph would capture one, and replay it whatever its inputs. */
        (!e->backend.provider->capture_option ||
         ort_ok(ort->AddRunConfigEntry(s->run_options, GRAPH_ID, "-1"), err)))
        return s;
    session_destroy(s);
    return NULL;
}

void session_destroy(session *s) {
    if (!s) return;
    assert(!s->loaded);
    ort->ReleaseRunOptions(s->run_options);
    for (size_t i = 0; i < COUNT_OF(s->setups); i++)
        ort->ReleaseSessionOptions(s->setups[i].options);
    signature_free(&s->signature);
    free((void *)s->input_names);
    free((void *)s->output_names);
    free((void *)s->input_values);
    free(s);
}

static bool begin_trace(session *s, OrtSessionOptions *options, error *err) {
    const char *prefix = pairs_find(s->provider_options, bytes_of(PROFILE_PREFIX));
    const char *runs = pairs_find(s->provider_options, bytes_of(PROFILE_RUNS));
    s->traced_runs = prefix && runs ? strtoull(runs, NULL, 10) : 0;
    return s->traced_runs == 0 || ort_ok(ort->EnableProfiling(options, prefix), err);
}

static void count_run(session *s) {
    if (++s->runs != s->traced_runs) return;
    OrtAllocator *allocator = s->backend->runtime.allocator;
    char *file;
    error ignored; /* the front will miss the file */
    if (ort_ok(ort->SessionEndProfiling(s->loaded, allocator, &file), &ignored))
        allocator->Free(allocator, file);
}

static bool load_graph(session *s, bool captures, error *err) {
    const runtime *rt = &s->backend->runtime;
    OrtSessionOptions *options = s->setups[captures].options;
    if (!s->setups[captures].attached &&
        !backend_attach(s->backend, options, s->provider_options, captures, err))
        return false;
    s->setups[captures].attached = true;
    if (!begin_trace(s, options, err)) return false;
    if (ort_ok(ort->CreateSession(rt->env, s->path, options, &s->loaded), err)) return true;
    if (!diagnose_load(s->path, rt->version, err)) err->kind = ERR_UNSUPPORTED;
    return false;
}

/* The arena takes weights whatever its cap, and once it holds more than that, it has none. */
static void check_cap(session *s) {
    ort_arena_use use = runtime_arena_use(&s->backend->runtime, s->loaded);
    if (use.cap == 0 || use.held <= use.cap) return;
    s->must_shrink = use.in_use <= use.cap;
    if (!s->must_shrink)
        log_warning("models take %" PRIu64 " MiB, which is over the cap of %" PRIu64
                    " MiB, so it no longer limits their runs; raise --memory-limit",
                    use.in_use / MIB, use.cap / MIB);
}

static bool learn_signature(session *s, error *err) {
    signature found = {0};
    bool ok = describe_session(&s->backend->runtime, s->loaded, &found, err);
    if (ok && !s->output_names) {
        s->signature = found;
        s->input_names = (const char **)xcalloc(found.inputs.count, sizeof(char *));
        s->output_names = (const char **)xcalloc(found.outputs.count, sizeof(char *));
        s->input_values = (OrtValue **)xcalloc(found.inputs.count, sizeof(OrtValue *));
        return true;
    }
    ok = ok && (signature_equal(&found, &s->signature) ||
                error_set(err, ERR_INVALID, "its inputs or outputs have changed"));
    signature_free(&found);
    return ok;
}

bool session_load(session *s, bool captures, error *err) {
    const backend *b = s->backend;
    s->owner = pthread_self();
    s->captures = captures;
    device_enter_to_load(b);
    bool ok = load_graph(s, captures, err);
    device_leave_load(b);
    if (!ok) return false;

    check_cap(s);
    error ignored;
    runtime_count_nodes(s->loaded, &s->placement, &ignored);
    if (backend_is_cpu(b)) s->placement.cpu_nodes = 0;
    return learn_signature(s, err) &&
           (!b->provider->check_model || b->provider->check_model(&s->signature, err));
}

void session_unload(session *s) {
    /* On the CPU a session survives its environment, and on other providers it does not. */
    assert(on_owner_thread(s) && s->backend->runtime.env);
    device_enter_to_load(s->backend);
    if (s->pinned) ort->ReleaseAllocator(s->pinned);
    if (s->loaded) ort->ReleaseSession(s->loaded);
    device_leave_load(s->backend);
    s->loaded = NULL;
    s->pinned = NULL;
    s->graphs = s->runs = 0;
    s->spoiled_by.kind = ERR_NONE;
}

node_count session_placement(const session *s) {
    return s->placement;
}

const signature *session_signature(const session *s) {
    return &s->signature;
}

bool session_captures(const session *s) {
    return s->captures;
}

OrtSession *session_handle(const session *s) {
    assert(on_owner_thread(s));
    return s->loaded;
}

OrtAllocator *session_staging(session *s) {
    const char *name = s->backend->provider->pinned_memory;
    OrtMemoryInfo *kind;
    error ignored;
    if (name && !s->pinned &&
        ort_ok(ort->CreateMemoryInfo(name, OrtDeviceAllocator, 0, OrtMemTypeCPUOutput, &kind),
               &ignored)) {
        ort_ok(ort->CreateAllocator(s->loaded, kind, &s->pinned), &ignored);
        ort->ReleaseMemoryInfo(kind);
    }
    return s->pinned ? s->pinned : s->backend->runtime.allocator;
}

/* An interruption comes between operators, and so leaves none of them half changed. */
static bool judge_run(session *s, OrtStatus *status, error *err) {
    const provider *p = s->backend->provider;
    if (ort_ok(status, err)) {
        s->spoiled_by.kind = ERR_NONE;
        return true;
    }
    if (p->blame) p->blame(err);
    if (p->failures_linger && !ort_was_interrupted(err)) s->spoiled_by = *err;
    return false;
}

static bool stack_inputs(session *s, const feed *f, error *err) {
    const runtime *rt = &s->backend->runtime;
    /* A graph may go on reading page-locked memory that its session's arena counts as free. */
    bool staged = s->backend->config->pinned_memory > 0 && s->graphs == 0;
    OrtAllocator *allocator = staged ? session_staging(s) : rt->allocator;
    for (size_t i = 0; i < f->input_count; i++) {
        s->input_names[i] = s->signature.inputs.items[f->inputs[i].index].name;
        if (!stack_value(rt, &f->inputs[i], allocator, &s->input_values[i], err)) return false;
    }
    return true;
}

static bool run(session *s, const feed *f, OrtValue **outputs, error *err) {
    for (size_t i = 0; i < f->output_count; i++)
        s->output_names[i] = s->signature.outputs.items[f->outputs[i]].name;
    if (s->must_shrink) session_shrink_after_runs(s, true);
    OrtStatus *status = ort->Run(s->loaded, s->run_options, s->input_names,
                                 (const OrtValue *const *)s->input_values, f->input_count,
                                 s->output_names, f->output_count, outputs);
    if (s->must_shrink) {
        session_shrink_after_runs(s, false);
        /* A run that fails early shrinks nothing. */
        s->must_shrink = status;
    }
    count_run(s);
    return judge_run(s, status, err);
}

bool session_run(session *s, const feed *f, OrtValue **outputs, run_times *times, error *err) {
    assert(on_owner_thread(s));
    uint64_t started = clock_now();
    device_enter(s->backend);
    bool ok = stack_inputs(s, f, err);
    uint64_t stacked = clock_now();
    ok = ok && run(s, f, outputs, err);
    times->input += stacked - started;
    times->run += clock_now() - stacked;
    for (size_t i = 0; i < f->input_count; i++) {
        ort->ReleaseValue(s->input_values[i]);
        s->input_values[i] = NULL;
    }
    device_leave(s->backend);
    return ok;
}

bool session_run_bound(session *s, OrtIoBinding *io, OrtRunOptions *graph, error *err) {
    assert(on_owner_thread(s) && !session_spoiled_by(s));
    OrtStatus *status = ort->RunWithBinding(s->loaded, graph ? graph : s->run_options, io);
    if (!graph) count_run(s);
    return judge_run(s, status, err);
}

/* Nothing interrupts these: a capture that is cut short is kept, and replayed as it is. */
bool session_new_graph(session *s, OrtRunOptions **out, error *err) {
    assert(s->captures);
    char number[24];
    snprintf(number, sizeof number, "%zu", ++s->graphs);
    return ort_ok(ort->CreateRunOptions(out), err) &&
           ort_ok(ort->AddRunConfigEntry(*out, GRAPH_ID, number), err);
}

size_t session_graph_count(const session *s) {
    return s->graphs;
}

uint64_t session_run_count(const session *s) {
    return s->runs;
}

const error *session_spoiled_by(const session *s) {
    return s->spoiled_by.kind == ERR_NONE ? NULL : &s->spoiled_by;
}

void session_shrink_after_runs(session *s, bool shrink) {
    const char *arenas = s->backend->provider->arenas ? s->backend->provider->arenas : "cpu:0";
    error ignored;
    /* The arena counts a graph's intermediate tensors as free, and would give them away. */
    ort_ok(ort->AddRunConfigEntry(s->run_options, "memory.enable_memory_arena_shrinkage",
                                  shrink && s->graphs == 0 ? arenas : ""),
           &ignored);
}

void session_interrupt(session *s, bool interrupted) {
    error ignored;
    ort_ok(
        (interrupted ? ort->RunOptionsSetTerminate : ort->RunOptionsUnsetTerminate)(s->run_options),
        &ignored);
}

void session_abandon_loads(session *s) {
    error ignored;
    for (size_t i = 0; i < COUNT_OF(s->setups); i++)
        ort_ok(ort->SessionOptionsSetLoadCancellationFlag(s->setups[i].options, true), &ignored);
}
