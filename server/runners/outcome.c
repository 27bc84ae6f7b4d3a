#include "server/runners/outcome.h"

#include <assert.h>
#include <stdlib.h>

#include "base/best_score.h"
#include "server/event/loop.h"

outcome *outcome_read(message *m, process *p, size_t count, bool as_best_scores) {
    outcome *o = xmalloc(sizeof *o + count * sizeof *o->outputs);
    *o = (outcome){.references = 1, .process = p, .count = count};
    for (size_t i = 0; i < count; i++) {
        message_get_tensor(m, process_outputs(p), &o->outputs[i]);
        m->bad = m->bad || (as_best_scores && !best_scores_are_sound(&o->outputs[i]));
    }
    o->times.input = message_get(m);
    o->times.run = message_get(m);
    o->times.output = message_get(m);
    o->path = (run_path)message_get_below(m, PATH_COUNT);
    o->asks_for_tuning = message_get(m);
    if (!message_done(m)) {
        free(o);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        process_hold_output(p, &o->outputs[i]);
    return o;
}

outcome *outcome_retain(outcome *o) {
    assert(on_loop_thread());
    o->references++;
    return o;
}

void outcome_release(outcome *o) {
    assert(on_loop_thread());
    if (!o || --o->references > 0) return;
    for (size_t i = 0; i < o->count; i++)
        process_release_output(o->process, &o->outputs[i]);
    free(o);
}
