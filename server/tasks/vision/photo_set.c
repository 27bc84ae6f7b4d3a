#include "server/tasks/vision/photo_set.h"

#include <stdlib.h>

#include "server/tasks/vision/ocr.h"

/* Others get the model between two groups, so none may be long, or hold much. */
enum { MOST_IN_A_GROUP = 64, UNBATCHED_GROUP = 4 };
#define MOST_GROUP_BYTES (64 * MIB)

typedef struct member {
    photo_input input;
    job *job;    /* NULL until it is decoded, and if it cannot be */
    error error; /* of kind ERR_NONE while all is well */
} member;

typedef struct photo_set {
    const photo_order *order;
    result_list list;
    request_step *next;

    /* The group under way, whose first member is the first file that is not reported. */
    member *group;
    size_t size, at;
    uint64_t memory, inputs; /* the most that one member takes while it is worked on; and all */

    job *spare;          /* for the next photo. At first the request's own, which has its place. */
    size_t output_bytes; /* the most that a photo's outputs have taken */
} photo_set;

static void free_set(void *state) {
    photo_set *s = state;
    for (size_t i = 0; i < s->size; i++)
        photo_input_free(&s->group[i].input);
    free(s->group);
    buffer_free(&s->list.result.data);
}

static photo_set *set_of(const request *r) {
    return request_attachment(r, free_set);
}

result *photo_set_result(request *r) {
    return &set_of(r)->list.result;
}

error_kind photo_set_failure(request *r) {
    return result_list_failure(&set_of(r)->list);
}

/* A shortage is not the photo's fault, so it fails the request, which can be sent again. */
static bool tolerate(const member *m, error *err) {
    *err = m->error;
    return m->error.kind != ERR_UNAVAILABLE;
}

static bool report(request *r, error *err) {
    photo_set *s = set_of(r);
    member *m = &s->group[s->at++];
    result made = {0};
    if (m->job) m->error = m->job->error;
    if (m->error.kind == ERR_NONE) {
        m->input.run.request = r;
        m->input.run.outputs = m->job->outputs;
        m->input.run.threads = 1;
        result_make(s->order->what, &m->input.run, &made, &m->error);
    }
    bool ok = result_list_add(&s->list, r, &made, &m->error, err);
    buffer_free(&made.data);
    return ok;
}

static void measure_next(request *r);

static void end_group(request *r) {
    photo_set *s = set_of(r);
    for (; s->size > 0; s->size--) {
        member *m = &s->group[s->size - 1];
        photo_input_free(&m->input);
        if (m->job == r->job)
            job_free_outputs(m->job);
        else if (m->job)
            request_drop_job(m->job);
    }
    s->at = s->memory = s->inputs = 0;
    request_release_pixels(r);
    if (s->list.reported < s->list.count) {
        measure_next(r);
        return;
    }
    request_give_up_place(r);
    s->next(r);
}

static void report_next(request *r) {
    photo_set *s = set_of(r);
    if (s->at < s->size)
        request_do(r, ALWAYS_HEAVY, report, report_next);
    else
        end_group(r);
}

static void after_run(request *r) {
    photo_set *s = set_of(r);
    size_t outputs = 0;
    for (const member *m = s->group; m < s->group + s->size; m++) {
        size_t size = m->job ? job_output_bytes(m->job) : 0;
        s->output_bytes = MAX(s->output_bytes, size);
        outputs += size;
    }
    request_set_pixels(r, s->memory + outputs);
    s->at = 0;
    report_next(r);
}

static void run_group(request *r) {
    photo_set *s = set_of(r);
    job *jobs[MOST_IN_A_GROUP];
    size_t count = 0;
    for (const member *m = s->group; m < s->group + s->size; m++)
        if (m->job) jobs[count++] = m->job;
    if (count > 0)
        request_run_jobs(r, jobs, count, after_run);
    else
        after_run(r);
}

static bool decode(request *r, error *err) {
    photo_set *s = set_of(r);
    member *m = &s->group[s->at++];
    if (m->error.kind != ERR_NONE || !photo_input_decode(&m->input, s->spare, &m->error))
        return tolerate(m, err);
    m->job = s->spare;
    s->spare = NULL;
    return true;
}

static void decode_next(request *r) {
    photo_set *s = set_of(r);
    if (s->at == s->size) {
        run_group(r);
        return;
    }
    if (!s->spare) {
        s->spare = request_add_job(r, r->model);
        s->spare->continues = s->spare->waits_in_turn = true;
    }
    job_free_inputs(s->spare); /* what a bad photo has left */
    request_tolerate_refusal(s->spare);
    request_do(r, ALWAYS_HEAVY, decode, decode_next);
}

static bool measure(request *r, error *err) {
    photo_set *s = set_of(r);
    const photo_file *file = &s->list.files[s->list.reported + s->size];
    member *m = &s->group[s->size++];
    *m = (member){0};
    photo_input_init(&m->input, s->order, r->job->model, 1);
    m->input.sources->file = file->data;
    if (file->fault)
        error_format(&m->error, ERR_INVALID, "%s", file->fault);
    else if (photo_input_measure(&m->input, &m->error))
        s->inputs += m->input.canvas;
    s->memory = MAX(s->memory, m->input.memory);
    return tolerate(m, err);
}

static bool is_group_full(const photo_set *s, const deployment *d) {
    size_t most = d->batching.on ? d->model->settings.max_batch : UNBATCHED_GROUP;
    size_t most_bytes = MIN(d->model->options->image_memory / 4, MOST_GROUP_BYTES);
    /* Scores for each class at each pixel can dwarf the input, so the first run shows their size.
     */
    bool must_see_outputs = s->order->what == TASK_SEGMENT && s->output_bytes == 0;
    return s->list.reported + s->size == s->list.count || s->size >= MIN(most, MOST_IN_A_GROUP) ||
           s->inputs + s->size * s->output_bytes >= most_bytes || must_see_outputs;
}

static void measure_next(request *r) {
    photo_set *s = set_of(r);
    if (s->size == 0 || !is_group_full(s, &r->model->deployment))
        request_do(r, ALWAYS_HEAVY, measure, measure_next);
    else
        request_await_pixels(r, s->memory + s->inputs + s->size * s->output_bytes, decode_next);
}

void photo_set_start(request *r, const photo_order *order, const photo_file *files, size_t count,
                     request_step *next) {
    error err;
    if (!photo_order_check(order, r->job->model, &err)) {
        request_fail(r, &err);
        return;
    }
    photo_set *s = request_attach(r, sizeof *s, free_set);
    *s = (photo_set){
        .order = order, .list = {.files = files, .count = count}, .next = next, .spare = r->job};
    if (r->steps) {
        ocr_start_list(r, order, &s->list, next);
        return;
    }
    s->group = xcalloc(MIN(count, MOST_IN_A_GROUP), sizeof(member));
    measure_next(r);
}
