#include "engine/binding.h"

#include <assert.h>
#include <stdlib.h>

#include "base/clock.h"
#include "engine/values.h"
#include "providers/device_lock.h"

/* An input or an output, where ONNX Runtime wants it. */
typedef struct port {
    size_t index;
    const char *name;
    tensor form;
    bool on_device;
    OrtValue *bound;
    OrtValue *staged; /* an input's page-locked twin, if it is on the device */
    void *host;       /* the data of whichever of those is in host memory, if one is */
} port;

struct binding {
    const backend *backend;
    session *session;
    OrtAllocator *device;
    port *inputs, *outputs;
    size_t input_count, output_count;
    OrtIoBinding *io;
    OrtRunOptions *graph;
    OrtValue **from, **to; /* for one call that copies */
};

static bool is_device(const OrtMemoryInfo *where) {
    OrtMemoryInfoDeviceType type = OrtMemoryInfoDeviceType_CPU;
    if (where) ort->MemoryInfoGetDeviceType(where, &type);
    return type != OrtMemoryInfoDeviceType_CPU;
}

static bool allocate(binding *b, port *p, const OrtMemoryInfo *where, error *err) {
    p->form.data = NULL;
    p->on_device = is_device(where);
    if (!p->on_device)
        return value_create(b->backend->runtime.allocator, &p->form, &p->bound, err) &&
               ort_ok(ort->GetTensorMutableData(p->bound, &p->host), err);
    return (b->device ||
            ort_ok(ort->CreateAllocator(session_handle(b->session), where, &b->device), err)) &&
           value_create(b->device, &p->form, &p->bound, err);
}

static bool stage(binding *b, port *p, error *err) {
    return !p->on_device || (value_create(session_staging(b->session), &p->form, &p->staged, err) &&
                             ort_ok(ort->GetTensorMutableData(p->staged, &p->host), err));
}

static bool bind_inputs(binding *b, const example *like, const OrtMemoryInfo **places, error *err) {
    OrtSession *handle = session_handle(b->session);
    size_t count;
    bool ok = ort_ok(ort->SessionGetInputCount(handle, &count), err) &&
              ort_ok(ort->SessionGetMemoryInfoForInputs(handle, places, count), err);
    for (size_t i = 0; ok && i < b->input_count; i++) {
        port *p = &b->inputs[i];
        p->index = like->feed.inputs[i].index;
        p->name = session_signature(b->session)->inputs.items[p->index].name;
        p->form = like->inputs[i];
        ok = allocate(b, p, places[p->index], err) && stage(b, p, err) &&
             (!p->on_device || ort_ok(ort->BindInput(b->io, p->name, p->bound), err));
    }
    return ok;
}

static bool bind_outputs(binding *b, const example *like, const OrtMemoryInfo **places,
                         error *err) {
    bool ok = ort_ok(
        ort->SessionGetMemoryInfoForOutputs(session_handle(b->session), places, b->output_count),
        err);
    for (size_t i = 0; ok && i < b->output_count; i++) {
        port *p = &b->outputs[i];
        p->name = session_signature(b->session)->outputs.items[i].name;
        p->form = like->answer[i];
        ok = allocate(b, p, places[i], err) &&
             ort_ok(ort->BindOutput(b->io, p->name, p->bound), err);
    }
    return ok;
}

binding *binding_create(const engine *e, session *s, const example *like, error *err) {
    size_t most = MAX(session_signature(s)->inputs.count, like->feed.output_count);
    binding *b = xmalloc(sizeof *b);
    *b = (binding){.backend = &e->backend,
                   .session = s,
                   .inputs = xcalloc(like->feed.input_count, sizeof(port)),
                   .outputs = xcalloc(like->feed.output_count, sizeof(port)),
                   .input_count = like->feed.input_count,
                   .output_count = like->feed.output_count,
                   .from = (OrtValue **)xcalloc(most, sizeof(OrtValue *)),
                   .to = (OrtValue **)xcalloc(most, sizeof(OrtValue *))};
    const OrtMemoryInfo **places = (const OrtMemoryInfo **)xcalloc(most, sizeof(OrtMemoryInfo *));
    device_enter(b->backend);
    bool ok = ort_ok(ort->CreateIoBinding(session_handle(s), &b->io), err) &&
              bind_inputs(b, like, places, err) && bind_outputs(b, like, places, err) &&
              (b->device ||
               error_set(err, ERR_UNSUPPORTED, "ONNX Runtime wants all its tensors on the CPU"));
    device_leave(b->backend);
    free((void *)places);
    if (ok) return b;
    binding_destroy(b);
    return NULL;
}

static void release_ports(port *ports, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ort->ReleaseValue(ports[i].bound);
        ort->ReleaseValue(ports[i].staged);
    }
    free(ports);
}

void binding_destroy(binding *b) {
    if (!b) return;
    device_enter(b->backend);
    if (b->io) ort->ReleaseIoBinding(b->io);
    release_ports(b->inputs, b->input_count);
    release_ports(b->outputs, b->output_count);
    if (b->device) ort->ReleaseAllocator(b->device);
    device_leave(b->backend);
    ort->ReleaseRunOptions(b->graph);
    free((void *)b->from);
    free((void *)b->to);
    free(b);
}

/* A copy compares no shapes, and on CUDA not even sizes, so this is all that guards one. */
bool binding_fits(const binding *b, const feed *f) {
    if (f->input_count != b->input_count) return false;
    for (size_t i = 0; i < f->input_count; i++) {
        const tensor *given = &f->inputs[i].whole, *bound = &b->inputs[i].form;
        if (f->inputs[i].index != b->inputs[i].index || given->type != bound->type ||
            !shape_equal(&given->shape, &bound->shape, 0))
            return false;
    }
    return true;
}

const tensor *binding_output(const binding *b, size_t index) {
    return &b->outputs[index].form;
}

static bool check_on_device(const port *ports, size_t count, const char *kind, error *err) {
    for (size_t i = 0; i < count; i++)
        if (!ports[i].on_device)
            return error_set(err, ERR_UNSUPPORTED,
                             "%s '%s' is on the CPU, where a replay would pass it by", kind,
                             ports[i].name);
    return true;
}

bool binding_check_capturable(const binding *b, error *err) {
    return check_on_device(b->inputs, b->input_count, "input", err) &&
           check_on_device(b->outputs, b->output_count, "output", err);
}

bool binding_has_graph(const binding *b) {
    return b->graph;
}

/* With no stream, this returns once the data has arrived. The other sessions' kernels go on. */
static bool copy(const binding *b, size_t count, error *err) {
    return count == 0 ||
           ort_ok(ort->CopyTensors(b->backend->runtime.env, (const OrtValue *const *)b->from, b->to,
                                   NULL, count),
                  err);
}

static void gather(const binding *b, const feed *f) {
    assert(binding_fits(b, f));
    for (size_t i = 0; i < b->input_count; i++)
        stack_copy(&f->inputs[i], b->inputs[i].host);
}

static bool upload(binding *b, error *err) {
    size_t count = 0;
    for (port *p = b->inputs; p < b->inputs + b->input_count; p++) {
        /* Binding a host tensor may copy it, and then later writes to it would not be seen. */
        if (!p->on_device && !ort_ok(ort->BindInput(b->io, p->name, p->bound), err)) return false;
        if (!p->on_device) continue;
        b->from[count] = p->staged;
        b->to[count++] = p->bound;
    }
    return copy(b, count, err);
}

/* Some releases reshape a bound output to suit a run, where others fail. */
static bool check_shape(const port *p, error *err) {
    tensor now;
    return value_form(p->bound, &now, err) &&
           (shape_equal(&now.shape, &p->form.shape, 0) ||
            error_set(err, ERR_UNSUPPORTED, "output '%s' changed its shape", p->name));
}

static bool download(binding *b, const feed *f, const tensor *outputs, error *err) {
    size_t count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < f->output_count; i++) {
        const port *p = &b->outputs[f->outputs[i]];
        ok = check_shape(p, err);
        if (ok && !p->on_device) memcpy((void *)outputs[i].data, p->host, p->form.size);
        if (!ok || !p->on_device) continue;
        b->from[count] = p->bound;
        ok = value_wrap(&b->backend->runtime, &outputs[i], &b->to[count], err);
        count += ok;
    }
    ok = ok && copy(b, count, err);
    while (count > 0)
        ort->ReleaseValue(b->to[--count]);
    return ok;
}

bool binding_capture(binding *b, const feed *f, error *err) {
    assert(!b->graph);
    gather(b, f);
    if (!device_enter_alone(b->backend, err)) return false;
    bool ok = session_new_graph(b->session, &b->graph, err) && upload(b, err) &&
              session_run_bound(b->session, b->io, b->graph, err);
    device_leave_alone(b->backend);
    return ok;
}

bool binding_run(binding *b, run_path path, const feed *f, const tensor *outputs, run_times *times,
                 error *err) {
    assert(path == PATH_BOUND || b->graph);
    uint64_t started = clock_now();
    gather(b, f);
    device_enter(b->backend);
    bool ok = upload(b, err);
    uint64_t uploaded = clock_now();
    ok = ok && session_run_bound(b->session, b->io, path == PATH_CAPTURED ? b->graph : NULL, err);
    uint64_t ran = clock_now();
    ok = ok && download(b, f, outputs, err);
    device_leave(b->backend);
    times->input += uploaded - started;
    times->run += ran - uploaded;
    times->output += clock_now() - ran;
    return ok;
}
