/* Records, as JSON and as CSV, and the predictions that are written for them. The input is
 *
 *     a model, as graph.h reads it; its outputs are its inputs again
 *     ====
 *     "table" of its inferd.json, or nothing
 *     ====
 *     the body, which is CSV unless it begins with {
 *
 * What is accepted is whole and as the model wants it, the reply is JSON within the room that was
 * asked for, and nothing stays charged. The body is also read as a runner's text of a matrix. */
#include <stdlib.h>

#include "base/json_read.h"
#include "fuzz.h"
#include "graph.h"
#include "lone_request.h"
#include "server/tasks/table/matrix_text.h"
#include "server/tasks/table/predictions.h"
#include "server/tasks/table/records_csv.h"
#include "server/tasks/table/records_json.h"

static const options limits = {.max_body = 16 * KIB, .queue_bytes = GIB, .image_memory = GIB};

static bool make_model(model_info *m, bytes graph, bytes table) {
    signature declared = {0};
    graph_read(graph, &declared);
    signature_copy(&(signature){.inputs = declared.inputs, .outputs = declared.inputs},
                   &m->signature);
    signature_copy(&m->signature, &m->wire);
    signature_free(&declared);
    pairs_suggest(&m->operators.types, "ArgMax", "");
    error err = {0};
    json_t *settings = json_loadb(table.data, table.size, 0, NULL);
    bool ok = (!settings || table_settings_read(&m->settings.table, settings, &err)) &&
              table_layout_make(&m->wire, &m->operators, &m->settings.table, &m->table, &err);
    json_decref(settings);
    REQUIRE(ok || is_explained(&err));
    return ok;
}

static void check_replies(const frame *f, job *j) {
    j->outputs = xcalloc(j->output_count, sizeof *j->outputs);
    for (size_t n = 0; n < j->output_count; n++) {
        const tensor *given = job_find_input(j, j->wanted[n]);
        const tensor_spec *spec = &j->model->wire.inputs.items[j->wanted[n]];
        REQUIRE(given ? tensor_is_whole(given) && spec_accepts(spec, given, &(error){0})
                      : spec->presence != REQUIRED);
        j->outputs[n] = given ? *given : (tensor){spec->type, {1, {0}}, "", 0};
    }
    /* An empty tensor may have axes of any length, and the ledger refuses such a reply. */
    if (predictions_most_bytes(f, j) > MIB) return;
    for (predictions_form form = EACH_ROW; form <= MLFLOW_TENSORS; form++) {
        buffer out = {0};
        error err = {0};
        if (predictions_write(f, j, form, &out, &err))
            REQUIRE(out.capacity <= predictions_most_bytes(f, j) && is_json(buffer_view(&out)));
        else
            REQUIRE(is_explained(&err));
        buffer_free(&out);
    }
}

static void read_body(request *r, const model_info *m, bytes body) {
    buffer text = copy_padded(body, JSON_PADDING);
    job j;
    job_init(&j, m, NULL, &(job_events){0});
    frame f;
    records_form form;
    error err = {0};
    if (frame_open(&f, r, m, &err) &&
        (*text.data == '{' ? records_read_json(&f, text.data, text.size, &form, &err)
                           : records_read_csv(&f, text.data, text.size, &err)) &&
        frame_feed(&f, &j, &err)) {
        REQUIRE(f.rows > 0 && r->bytes.size == f.gaps.capacity);
        for (size_t i = 0; i < f.ignored_count; i++)
            REQUIRE(lies_within(f.ignored[i], buffer_view(&text)));
        check_replies(&f, &j);
    } else {
        REQUIRE(is_explained(&err));
    }
    frame_free(&f);
    job_free(&j);
    buffer_free(&text);
}

static void read_matrix(bytes text) {
    matrix_text m;
    buffer out = {0};
    if (!matrix_text_open(text, &m)) return;
    for (size_t row = 0; row < m.rows; row++)
        matrix_text_put_row(&out, &m);
    REQUIRE(m.unread.size == 0 && out.size <= 3 * text.size);
    buffer_free(&out);
}

void fuzz_one(bytes input) {
    model_info m = {.options = &limits};
    bytes graph = take_section(&input), table = take_section(&input);
    read_matrix(input);
    if (make_model(&m, graph, table)) {
        request r;
        request_core *core = begin_lone_request(&r, &limits);
        read_body(&r, &m, input);
        request_fail(&r, &job_cancelled);
        REQUIRE(budget_used(&core->lanes.bytes) == 0);
    }
    model_info_free(&m);
}
