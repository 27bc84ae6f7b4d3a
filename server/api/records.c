/* POST /v1/models/NAME:predict and /invocations, step by step from the bottom up. */

#include "base/text.h"
#include "server/api/handlers.h"
#include "server/api/ignored.h"
#include "server/inference/parts.h"
#include "server/inference/resolve.h"
#include "server/inference/sequence.h"
#include "server/tasks/table/predictions.h"
#include "server/tasks/table/records_csv.h"
#include "server/tasks/table/records_json.h"

typedef struct records {
    frame frame;
    bool is_csv;
    predictions_form answer;
} records;

static void clear_records(void *state) {
    frame_free(&((records *)state)->frame);
}

static records *records_of(const request *r) {
    return request_attachment(r, clear_records);
}

static void after_writing(request *r) {
    job_free_outputs(r->job);
    call_reply_json(call_of(r));
}

static bool write_predictions(request *r, error *err) {
    const records *s = records_of(r);
    return predictions_write(&s->frame, r->job, s->answer, &call_of(r)->reply.body, err);
}

static void with_room(request *r) {
    request_do(r, predictions_cost(&records_of(r)->frame, r->job), write_predictions,
               after_writing);
}

static void after_run(request *r) {
    const frame *f = &records_of(r)->frame;
    size_t size = f->gaps.capacity + job_output_bytes(r->job) + predictions_most_bytes(f, r->job);
    body_free(&call_of(r)->body);
    request_await_room(r, size, with_room);
}

static void run(request *r) {
    request_run(r, after_run);
}

static predictions_form answer_to(records_form form, dialect spoken) {
    if (spoken != DIALECT_MLFLOW) return form == FORM_INPUTS ? EACH_OUTPUT : EACH_ROW;
    return form == FORM_INSTANCES || form == FORM_INPUTS ? MLFLOW_TENSORS : MLFLOW_FRAME;
}

static void report_ignored(const frame *f, reply *to) {
    ignored_list names = {0};
    for (size_t i = 0; i < f->ignored_count; i++)
        ignored_add(&names, f->ignored[i]);
    names.left_out += f->ignored_beyond;
    ignored_put_header(&names, to);
    ignored_free(&names);
}

static bool read_records(request *r, error *err) {
    call *c = call_of(r);
    records *s = records_of(r);
    buffer *text = &c->body.text;
    records_form form = FORM_SPLIT;
    bool ok = model_takes_tensors(r->job->model, err) &&
              frame_open(&s->frame, r, r->job->model, err) &&
              (s->is_csv ? records_read_csv(&s->frame, text->data, text->size, err)
                         : records_read_json(&s->frame, text->data, text->size, &form, err)) &&
              frame_feed(&s->frame, r->job, err);
    /* Its columns are token ids, which would puzzle whoever has sent text. */
    const text_recipe *rules = &r->job->model->text;
    if (!ok && err->kind == ERR_INVALID && rules->takes_text)
        error_prepend(err, "model '%s' takes text at its /%s, and here only tensors",
                      r->job->model->name, text_task_names[rules->task]);
    if (ok) report_ignored(&s->frame, &c->reply);
    s->answer = answer_to(form, c->route->dialect);
    body_drop_text(&c->body);
    return ok;
}

void handle_predict(call *c) {
    error err;
    if (!sequence_check_stateless(&c->request, "records", &err)) {
        call_fail(c, &err);
        return;
    }
    const char *type = exchange_header(c->exchange, "Content-Type");
    records *s = request_attach(&c->request, sizeof *s, clear_records);
    s->is_csv = type && bytes_start_like(bytes_of(type), "text/csv");
    /* A record is read more slowly than a tensor, and a wide table costs even when it is empty. */
    size_t cost = 4 * c->body.text.size + c->request.job->model->table.count;
    request_do(&c->request, cost, read_records, run);
}

static void with_model(request *r) {
    handle_predict(call_of(r));
}

void handle_invocations(call *c) {
    error err;
    const char *name = registry_only_name(c->api->registry, &err);
    if (!name) {
        call_fail(c, &err);
        return;
    }
    buffer_puts(&c->request.model_name, name);
    request_await_model(&c->request, with_model);
}
