#include "server/protocol/shared_tensors.h"

#include <inttypes.h>
#include <stdlib.h>

#include "server/protocol/input.h"

/* After this much, a copy lets others have their turn, and sees whether its client is still there.
 */
#define MOST_IN_A_STEP (16 * MIB)

typedef struct shared_tensor {
    region_window window;
    input *input;  /* or NULL for an output */
    size_t output; /* its place among the job's */
} shared_tensor;

typedef struct copying {
    inference *inference;
    shared_tensor *tensors; /* the inputs, and then the outputs */
    size_t input_count, count;
    size_t at, end; /* those that are to be copied now */
    size_t done;    /* bytes of the one `at` */
    request_step *next;
} copying;

static void close_windows(copying *c, size_t end) {
    for (size_t n = 0; n < end; n++)
        window_close(&c->tensors[n].window);
}

static void clear_copying(void *state) {
    copying *c = state;
    close_windows(c, c->count);
    free(c->tensors);
}

static copying *copying_of(const request *r) {
    return request_attachment(r, clear_copying);
}

static bool name_tensor(const copying *c, const shared_tensor *t, error *err) {
    return t->input
               ? input_blame(t->input, err)
               : error_within(err, "output '%s'", inference_output_name(c->inference, t->output));
}

static size_t size_of(const copying *c, const shared_tensor *t) {
    return t->input ? t->window.size : c->inference->job->outputs[t->output].size;
}

/* Copying. */

static bool fetch_piece(const copying *c, const shared_tensor *t, size_t size, error *err) {
    tensor *to = &t->input->tensor;
    to->size = t->window.size;
    if (c->done == 0 && !(to->data = job_alloc(c->inference->job, to->size, err))) return false;
    return window_read(&t->window, c->done, (char *)to->data + c->done, size, err) &&
           (c->done + size < to->size || input_finish_shared(t->input, err));
}

static bool store_piece(const copying *c, const shared_tensor *t, size_t size, error *err) {
    const char *from = c->inference->job->outputs[t->output].data;
    return size == 0 || window_write(&t->window, c->done, (bytes){from + c->done, size}, err);
}

static bool copy_some(request *r, error *err) {
    copying *c = copying_of(r);
    for (size_t left = MOST_IN_A_STEP; left > 0 && c->at < c->end;) {
        const shared_tensor *t = &c->tensors[c->at];
        size_t size = MIN(size_of(c, t) - c->done, left);
        if (!(t->input ? fetch_piece : store_piece)(c, t, size, err)) return name_tensor(c, t, err);
        left -= size;
        c->done += size;
        if (c->done < size_of(c, t)) continue;
        c->done = 0;
        c->at++;
    }
    return true;
}

static size_t cost_of_the_rest(const copying *c) {
    size_t cost = 0;
    for (const shared_tensor *t = c->tensors + c->at; t < c->tensors + c->end; t++) {
        if (!window_is_mapped(&t->window)) return ALWAYS_HEAVY;
        datatype type = t->input ? t->input->tensor.type : TYPE_UINT8;
        bool is_scanned = type == TYPE_BYTES || type == TYPE_BOOL;
        cost += size_of(c, t) / (is_scanned ? 1 : COPY_SPEED);
    }
    return cost;
}

static void copy_next(request *r) {
    copying *c = copying_of(r);
    if (c->at < c->end) {
        request_do(r, cost_of_the_rest(c), copy_some, copy_next);
        return;
    }
    close_windows(c, c->end);
    c->next(r);
}

/* Beginning. */

static bool add_tensor(request *r, copying *c, shared_tensor t, const shared_place *place,
                       error *err) {
    bytes region_name = {place->name, place->name_size};
    if (!window_open(&t.window, r, region_name, place->offset, place->size, err))
        return name_tensor(c, &t, err);
    c->tensors[c->count++] = t;
    return true;
}

static bool open_windows(request *r, copying *c, error *err) {
    const inference *i = c->inference;
    input *inputs = (input *)i->shared_inputs.data;
    for (size_t n = 0; n < c->input_count; n++)
        if (!add_tensor(r, c, (shared_tensor){.input = &inputs[n]}, &inputs[n].place, err))
            return false;
    for (size_t n = 0; n < i->job->output_count; n++)
        if (output_is_shared(i, n) &&
            !add_tensor(r, c, (shared_tensor){.output = n}, &inference_form(i, n)->place, err))
            return false;
    return true;
}

static size_t count_shared_outputs(const inference *i) {
    size_t count = 0;
    for (size_t n = 0; i->forms && n < i->job->output_count; n++)
        count += output_is_shared(i, n);
    return count;
}

void shared_tensors_fetch(request *r, inference *i, request_step *next) {
    size_t inputs = i->shared_inputs.size / sizeof(input), all = inputs + count_shared_outputs(i);
    if (all == 0) {
        next(r);
        return;
    }
    copying *c = request_attach(r, sizeof *c, clear_copying);
    *c = (copying){.inference = i,
                   .tensors = xcalloc(all, sizeof *c->tensors),
                   .input_count = inputs,
                   .end = inputs,
                   .next = next};
    error err;
    if (open_windows(r, c, &err))
        copy_next(r);
    else
        request_fail(r, &err);
}

/* Narrows its window to what will be written, which is all that must not overlap. */
static bool fit_output(const copying *c, shared_tensor *t, error *err) {
    if (size_of(c, t) > t->window.size)
        return error_set(err, ERR_INVALID,
                         "its 'shared_memory_byte_size' is %" PRIu64
                         ", but should be at least %zu bytes to hold the results",
                         t->window.size, size_of(c, t));
    t->window.size = size_of(c, t);
    for (const shared_tensor *other = c->tensors + c->input_count; other < t; other++)
        if (windows_overlap(&t->window, &other->window))
            return error_set(err, ERR_INVALID, "in shared memory it would overwrite output '%s'",
                             inference_output_name(c->inference, other->output));
    return true;
}

void shared_tensors_store(request *r, request_step *next) {
    copying *c = copying_of(r);
    if (!c) {
        next(r);
        return;
    }
    for (shared_tensor *t = c->tensors + c->input_count; t < c->tensors + c->count; t++) {
        error err;
        if (fit_output(c, t, &err)) continue;
        name_tensor(c, t, &err);
        request_fail(r, &err);
        return;
    }
    c->end = c->count;
    c->next = next;
    copy_next(r);
}
