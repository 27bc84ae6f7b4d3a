#include <math.h>

#include "providers/backend.h"
#include "providers/device_lock.h"

enum { CHANNELS = 4, SIDE = 8, KERNEL = 3, OUT_SIDE = SIDE - KERNEL + 1 };

/* (float[1,4,8,8] x, float[4,4,3,3] w) => (float[1,4,6,6] y) { c = Conv(x, w)  y = Neg(c) }, as a
 * ModelProto. No provider folds Neg into the convolution. */
/* clang-format off */
static const char model[] =
    "\x08\x08"                                                   /* IR version 8 */
    "\x3a\x78"                                                   /* the graph: */
    "\x0a\x0f" "\x0a\x01x" "\x0a\x01w" "\x12\x01" "c" "\x22\x04" "Conv"
    "\x0a\x0b" "\x0a\x01" "c" "\x12\x01y" "\x22\x03" "Neg"
    "\x12\x01g"
    "\x5a\x1b" "\x0a\x01x" "\x12\x16\x0a\x14\x08\x01\x12\x10"    /* a float input, and its sides */
    "\x0a\x02\x08\x01" "\x0a\x02\x08\x04" "\x0a\x02\x08\x08" "\x0a\x02\x08\x08"
    "\x5a\x1b" "\x0a\x01w" "\x12\x16\x0a\x14\x08\x01\x12\x10"
    "\x0a\x02\x08\x04" "\x0a\x02\x08\x04" "\x0a\x02\x08\x03" "\x0a\x02\x08\x03"
    "\x62\x1b" "\x0a\x01y" "\x12\x16\x0a\x14\x08\x01\x12\x10"    /* the output */
    "\x0a\x02\x08\x01" "\x0a\x02\x08\x04" "\x0a\x02\x08\x06" "\x0a\x02\x08\x06"
    "\x42\x04\x0a\x00\x10\x11";                                  /* opset 17 */
/* clang-format on */

typedef struct convolution {
    float x[CHANNELS * SIDE * SIDE];
    float w[CHANNELS * CHANNELS * KERNEL * KERNEL];
    float y[CHANNELS * OUT_SIDE * OUT_SIDE];
} convolution;

/* Small whole numbers, which even half precision sums exactly. */
static void fill(convolution *c) {
    for (size_t i = 0; i < COUNT_OF(c->x); i++)
        c->x[i] = (float)(i % 5);
    for (size_t i = 0; i < COUNT_OF(c->w); i++)
        c->w[i] = (float)(i * i % 7 % 3);
    for (size_t i = 0; i < COUNT_OF(c->y); i++)
        c->y[i] = NAN;
}

static float expected(const convolution *c, int at) {
    int column = at % OUT_SIDE, row = at / OUT_SIDE % OUT_SIDE, filter = at / OUT_SIDE / OUT_SIDE;
    float sum = 0;
    for (int tap = 0, taps = CHANNELS * KERNEL * KERNEL; tap < taps; tap++) {
        int dx = tap % KERNEL, dy = tap / KERNEL % KERNEL, channel = tap / KERNEL / KERNEL;
        sum += c->w[filter * taps + tap] * c->x[(channel * SIDE + row + dy) * SIDE + column + dx];
    }
    return -sum;
}

static bool check_answer(const convolution *c, error *err) {
    for (int at = 0; at < (int)COUNT_OF(c->y); at++)
        if (!(fabsf(c->y[at] - expected(c, at)) < 0.5F))
            return error_set(err, ERR_INTERNAL, "the device gave %g where %g is right", c->y[at],
                             expected(c, at));
    return true;
}

static bool wrap(const backend *b, float *data, int64_t count, int64_t side, OrtValue **out,
                 error *err) {
    int64_t dims[] = {count, CHANNELS, side, side};
    size_t size = (size_t)(count * CHANNELS * side * side) * sizeof *data;
    return ort_ok(ort->CreateTensorWithDataAsOrtValue(b->runtime.cpu_memory, data, size, dims, 4,
                                                      ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, out),
                  err);
}

static bool run(const backend *b, OrtSession *session, error *err) {
    convolution c;
    OrtValue *inputs[2] = {0}, *output = NULL;
    fill(&c);
    bool ok =
        wrap(b, c.x, 1, SIDE, &inputs[0], err) && wrap(b, c.w, CHANNELS, KERNEL, &inputs[1], err) &&
        wrap(b, c.y, 1, OUT_SIDE, &output, err) &&
        ort_ok(ort->Run(session, NULL, (const char *[]){"x", "w"}, (const OrtValue *const *)inputs,
                        2, (const char *[]){"y"}, 1, &output),
               err) &&
        check_answer(&c, err);
    ort->ReleaseValue(inputs[0]);
    ort->ReleaseValue(inputs[1]);
    ort->ReleaseValue(output);
    return ok;
}

static bool check_placement(const OrtSession *session, error *err) {
    node_count where;
    return runtime_count_nodes(session, &where, err) &&
           (where.cpu_nodes == 0 ||
            error_set(err, ERR_INTERNAL, "ONNX Runtime left it to the CPU"));
}

bool backend_self_test(const backend *b, error *err) {
    OrtSessionOptions *options = NULL;
    OrtSession *session = NULL;
    device_enter_to_load(b);
    bool ok = ort_ok(ort->CreateSessionOptions(&options), err) &&
              backend_attach(b, options, &(pair_list){0}, false, err) &&
              ort_ok(ort->CreateSessionFromArray(b->runtime.env, model, sizeof model - 1, options,
                                                 &session),
                     err) &&
              check_placement(session, err) && run(b, session, err);
    if (session) ort->ReleaseSession(session);
    ort->ReleaseSessionOptions(options);
    device_leave_load(b);
    return ok;
}
