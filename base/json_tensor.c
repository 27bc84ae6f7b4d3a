#include "base/json_tensor.h"

typedef struct data_reader {
    json_reader *json;
    datatype type;
    size_t width;
    char *to;
    size_t count, wanted; /* elements past `wanted` are counted, not stored */
    shape nesting;        /* how long the arrays are at each depth; DYNAMIC until one ends */
    bool leaves_seen;     /* from then on, nesting.rank is the depth of every element */
} data_reader;

size_t json_data_room(const json_reader *r, datatype type, size_t count) {
    size_t left = (size_t)(r->end - r->at);
    count = MIN(count, left / 2 + 1);
    return type == TYPE_BYTES ? count * sizeof(uint32_t) + left : count * datatype_width(type);
}

static bool read_string(data_reader *d) {
    bytes text;
    if (!json_read_string(d->json, "each BYTES value", &text)) return false;
    if (text.size > UINT32_MAX) return json_fail(d->json, "a BYTES value is over 4 GiB");
    if (d->count++ >= d->wanted) return true;
    d->to = mempcpy(d->to, &(uint32_t){(uint32_t)text.size}, sizeof(uint32_t));
    d->to = mempcpy(d->to, text.data, text.size);
    return true;
}

/* NaN and the infinities, as Python, JavaScript and inferd itself write them. */
static bool read_non_finite(json_reader *r, float_layout f, uint64_t *bits) {
    if (json_take(r, "NaN") || json_take(r, "\"NaN\"") || json_take(r, "null"))
        *bits = float_nan(f);
    else if (json_take(r, "Infinity") || json_take(r, "\"Infinity\""))
        *bits = float_infinity(f);
    else if (json_take(r, "-Infinity") || json_take(r, "\"-Infinity\""))
        *bits = float_infinity(f) | float_sign(f);
    else
        return false;
    return true;
}

/* Whatever is not a number that fits: another spelling, or an error. */
static bool read_unusual(json_reader *r, datatype wanted, number_status status, const char *end,
                         uint64_t *bits) {
    const char *type = datatype_name(wanted);
    bytes text = {r->at, (size_t)(end - r->at)};
    if (status == NUMBER_OUT_OF_RANGE)
        return json_fail(r, "%.*s is out of range for %s", BYTES_ARG(text), type);
    if (status == NUMBER_NOT_WHOLE)
        return json_fail(r, "%.*s is not a whole number, as %s needs", BYTES_ARG(text), type);
    if (datatype_is_float(wanted) && read_non_finite(r, float_layout_of(wanted), bits)) return true;

    char what[32];
    stpcpy(stpcpy(stpcpy(what, "each "), type), " value");
    return json_fail_type(r, what, "a number");
}

static bool read_bool(json_reader *r, uint64_t *bits) {
    const char *end = r->at;
    if (number_read(&end, TYPE_UINT8, bits) == NUMBER_OK && *bits <= 1) {
        r->at += end - r->at;
        return true;
    }
    bool value = false;
    json_read_bool(r, "each BOOL value", &value);
    *bits = value;
    return !r->failed;
}

static inline bool read_number(json_reader *r, datatype type, uint64_t *bits) {
    if (type == TYPE_BOOL) return read_bool(r, bits);
    const char *end = r->at;
    number_status status = number_read(&end, type, bits);
    if (status != NUMBER_OK) return read_unusual(r, type, status, end, bits);
    r->at += end - r->at;
    return true;
}

bool json_read_element(json_reader *r, datatype type, uint64_t *bits) {
    json_peek(r);
    return read_number(r, type, bits);
}

static inline bool read_element(data_reader *d) {
    if (d->type == TYPE_BYTES) return read_string(d);

    uint64_t bits = 0;
    if (!read_number(d->json, d->type, &bits)) return false;
    if (d->count++ >= d->wanted) return true;
    /* A copy of constant size is one instruction; one of variable size is a call. */
    d->to = d->width == 4 ? mempcpy(d->to, &bits, 4) : mempcpy(d->to, &bits, d->width);
    return true;
}

/* Returns how many it read. Each was followed by a comma. */
static size_t read_plain_floats(data_reader *d) {
    if (d->type != TYPE_FP32 || d->count >= d->wanted) return 0;
    const char *end = d->json->at;
    size_t count = number_read_plain_floats(&end, d->to, d->wanted - d->count);
    d->json->at += end - d->json->at;
    d->to += count * d->width;
    d->count += count;
    return count;
}

static bool fail_uneven(data_reader *d) {
    return json_fail(d->json, "'data' mixes values and arrays at one depth; nest it evenly, or "
                              "send it flat");
}

/* Reads what follows the '[' of an array with `depth` others around it. */
static bool read_array(data_reader *d, size_t depth) {
    json_reader *r = d->json;
    if (depth == d->nesting.rank) {
        if (d->leaves_seen) return fail_uneven(d);
        if (depth == MAX_RANK) return json_fail(r, "'data' is nested more than %d deep", MAX_RANK);
        d->nesting.dims[d->nesting.rank++] = DYNAMIC;
    }

    int64_t length = 0;
    for (bool more = !json_take(r, "]"); more; length++) {
        if (json_take(r, "[")) {
            if (!read_array(d, depth + 1)) return false;
        } else {
            if (depth + 1 != d->nesting.rank) return json_skip(r) && fail_uneven(d);
            d->leaves_seen = true;
            size_t plain = read_plain_floats(d);
            if (plain > 0) {
                length += (int64_t)plain - 1;
                continue;
            }
            if (!read_element(d)) return false;
        }
        more = json_take(r, ",");
        if (!more && !json_take(r, "]")) return json_fail_expecting(r, "',' or ']'");
    }

    int64_t *usual = &d->nesting.dims[depth];
    if (*usual != DYNAMIC && *usual != length)
        return json_fail(r, "'data' has uneven rows, of %lld and %lld values", (long long)*usual,
                         (long long)length);
    *usual = length;
    return true;
}

static shape without_ones(const shape *s) {
    shape out = {0};
    for (size_t axis = 0; axis < s->rank; axis++)
        if (s->dims[axis] != 1) out.dims[out.rank++] = s->dims[axis];
    return out;
}

/* Partly flattened data is fine. Data nested in full, but otherwise, was probably transposed. */
static bool nesting_contradicts(const shape *nesting, const shape *declared) {
    shape a = without_ones(nesting), b = without_ones(declared);
    return a.rank == b.rank && !shape_equal(&a, &b, 0);
}

bool json_read_data(json_reader *r, tensor *t, void *room) {
    data_reader d = {.json = r,
                     .type = t->type,
                     .width = datatype_width(t->type),
                     .to = room,
                     .wanted = tensor_count(t)};
    if (!(json_take(r, "[") ? read_array(&d, 0) : read_element(&d))) return false;
    if (d.count != d.wanted)
        return json_fail(r, "shape %s holds %zu value%s, but 'data' has %zu",
                         shape_text(&t->shape).text, d.wanted, plural(d.wanted), d.count);
    if (d.count > 0 && nesting_contradicts(&d.nesting, &t->shape))
        return json_fail(r, "'data' is nested as %s, but the shape is %s",
                         shape_text(&d.nesting).text, shape_text(&t->shape).text);
    t->data = room;
    t->size = (size_t)(d.to - (char *)room);
    return true;
}
