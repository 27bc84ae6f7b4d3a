/* All that a runner can say to the front, through the real sockets, from its start to its death.
 * The input is sections, whose first byte says what the rest is:
 *
 *     c, w    a message's kind and then its fields, on the control socket or the worker's
 *     C, W    bytes on that socket, with no header put before them
 *     a       the start of the runner's arena
 *     t       nothing; a worker that has just become idle is told to tune, and not to run
 *     b       nothing; a worker that has just become idle is asked for best scores only
 *     s       nothing; as the first section, it makes this runner a probe of devices
 *
 * The front acts only on what is whole, tells of each load and run once, and holds nothing after.
 */
#include <sys/resource.h>

#include "base/best_score.h"
#include "base/json_write.h"
#include "fuzz.h"
#include "graph.h"
#include "puppet.h"
#include "server/event/loop.h"
#include "server/runners/device_probe.h"
#include "server/runners/runner.h"

/* Small, since reading a tensor that fills it takes time. */
#define ARENA_SIZE MIB

static bool awaits_answer;

static void on_loaded(instance *i, signature *s, node_count nodes) {
    (void)i, (void)nodes;
    model m = {.info.signature = *s};
    REQUIRE(graph_learn(&m));
    graph_free(&m);
}

static void on_failure(instance *i, const error *err) {
    (void)i;
    REQUIRE(is_explained(err));
}

static void on_finished(instance *i, outcome *o, const error *err) {
    REQUIRE(awaits_answer && !o != !err);
    awaits_answer = false;
    if (err) on_failure(i, err);
    for (size_t n = 0; o && n < o->count; n++) {
        const tensor *t = &o->outputs[n];
        REQUIRE(t->size <= ARENA_SIZE && tensor_is_whole(t));
        for (size_t k = 0; i->wants_best && k < best_score_count(t); k++)
            REQUIRE(best_scores(t)[k].index < best_scores(t)[k].classes);
        buffer text = {0};
        if (t->size <= KIB && json_put_data(&text, t)) REQUIRE(is_json(buffer_view(&text)));
        buffer_free(&text);
    }
}

static void on_tuned(instance *i, run_path path, const char *why) {
    (void)i;
    REQUIRE(awaits_answer && path <= PATH_COUNT && why);
    awaits_answer = false;
}

static void on_dropped(instance *i, run_path failed, const char *why) {
    (void)i;
    REQUIRE(failed > PATH_PLAIN && failed < PATH_COUNT && why);
}

static void on_renewed(instance *i) {
    (void)i;
    REQUIRE(awaits_answer);
}

static void on_lost(instance *i, instance_state was, blame verdict, const char *how) {
    (void)i, (void)verdict;
    REQUIRE(*how && awaits_answer == (was >= INSTANCE_RUNNING));
    awaits_answer = false;
}

static void perform(bytes section) {
    uint8_t what = take_byte(&section);
    if (what == 'a') puppet_store(section);
    if (what == 'C' || what == 'W')
        puppet_say(what == 'C' ? PUPPET_CONTROL : PUPPET_WORKER, section);
    if (what != 'c' && what != 'w') return;
    buffer b = {0};
    message_begin(&b, (message_kind)take_byte(&section));
    buffer_append(&b, section.data, section.size);
    puppet_say(what == 'c' ? PUPPET_CONTROL : PUPPET_WORKER, message_end(&b));
    buffer_free(&b);
}

static void play_server(const process_plan *plan, bytes script) {
    static const instance_events events = {on_loaded,  on_failure, on_finished, on_tuned,
                                           on_dropped, on_renewed, on_lost,     on_failure};
    static const run_path ceiling = PATH_CAPTURED;
    runner_family family;
    instance i;
    runner_family_init(&family, "cpu", *plan);
    instance_init(&i, &events, "model", "model.onnx", &plan->config.provider_options, &ceiling);
    runner *r = runner_create(&family);
    runner_attach(r, &i);
    while (script.size > 0 && !puppet_is_killed()) {
        perform(take_section(&script));
        if (!instance_is_idle(&i)) continue;
        awaits_answer = true;
        if (script.size > 0 && *script.data == 't') {
            instance_tune(&i, &(tuning_order){.patience = SECOND});
        } else {
            instance_prepare(&i, (size_t[]){0, 1}, 2, script.size > 0 && *script.data == 'b');
            instance_run(&i);
        }
    }
    puppet_exit();
    runner_stop(r);
    REQUIRE(!awaits_answer && family.living == 0);
}

static void play_probe(const process_plan *plan, bytes script) {
    device_probe s = {0};
    device_probe_start(&s, plan);
    while (script.size > 0 && !puppet_is_killed())
        perform(take_section(&script));
    puppet_exit();
    REQUIRE(device_probe_is_over(&s) && (s.complete || device_probe_problem(&s)));
    for (size_t i = 0; i < s.hardware_count; i++)
        REQUIRE(s.hardware[i].ordinal <= MAX_ORDINAL && s.hardware[i].lanes > 0);
    device_probe_free(&s);
}

void fuzz_one(bytes input) {
    static process_plan plan = {.config = {.runtime = "", .plugin_path = ""}};
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ARENA_SIZE, usual.rlim_max});
    if (!plan.inputs) {
        loop_open();
        plan.inputs = shared_arena_create(ARENA_WRITER, &(error){0});
    }
    (bytes_start_with(input, bytes_of("s")) ? play_probe : play_server)(&plan, input);
    REQUIRE(uv_run(uv_default_loop(), UV_RUN_NOWAIT) == 0 && process_output_bytes() == 0);
    setrlimit(RLIMIT_FSIZE, &usual);
}
