#include "base/sample.h"

#include <stdlib.h>

#define LARGEST_SAMPLE (256 * MIB)

enum { WORD = 4, STRING_ROOM = sizeof(uint32_t) + WORD };

int64_t sample_length(const signature *s, size_t n) {
    static const int64_t for_images[] = {64, 224, 1}, for_sequences[] = {8, 1, 4096};
    size_t highest_rank = 0; /* among inputs with a dynamic axis after the first */
    for (size_t i = 0; i < s->inputs.count; i++) {
        const shape *dims = &s->inputs.items[i].shape;
        for (size_t axis = 1; axis < dims->rank; axis++)
            if (dims->dims[axis] == DYNAMIC) highest_rank = MAX(highest_rank, dims->rank);
    }
    if (n >= (highest_rank == 0 ? 1 : COUNT_OF(for_images))) return 0;
    return (highest_rank >= 4 ? for_images : for_sequences)[n];
}

bool sample_has_lengths(const signature *s) {
    return sample_length(s, 1) > 0;
}

shape sample_shape(const tensor_spec *spec, sample how) {
    shape s = spec->shape;
    /* Hugging Face's exporter leaves even an image's channels dynamic. */
    if (s.rank == 4 && s.dims[1] == DYNAMIC && s.dims[2] == DYNAMIC && s.dims[3] == DYNAMIC)
        s.dims[1] = 3;
    for (size_t axis = 0; axis < s.rank; axis++)
        if (s.dims[axis] == DYNAMIC) s.dims[axis] = axis == 0 ? how.rows : how.length;
    if (spec->pad_axis) s.dims[spec->pad_axis] += how.extra;
    return s;
}

/* RoBERTa and its kin know only the token type 0. */
static bool holds_token_types(const tensor_spec *spec) {
    return datatype_is_integer(spec->type) && strcasestr(spec->name, "type_ids");
}

const char *sample_constant(const tensor_spec *spec) {
    datatype type = spec->type;
    if (holds_token_types(spec)) return "0";
    if (type == TYPE_BYTES) return "\"text\"";
    return datatype_is_float(type) ? "0.5" : type == TYPE_BOOL ? "true" : "1";
}

static double choose_value(datatype type, unsigned kind, unsigned short seed[3]) {
    /* Rows of unlike size and sign expose a maximum, a mean or a threshold taken across them. */
    static const double spreads[][2] = {{0, 1}, {-1, 1}, {0, 0.1}, {-8, 8}, {0, 255}, {-1, 0}};
    if (kind == 0) return datatype_is_float(type) ? 0.5 : 1;

    const double *spread = spreads[(kind - 1) % COUNT_OF(spreads)];
    double chance = erand48(seed);
    if (datatype_is_float(type)) return spread[0] + chance * (spread[1] - spread[0]);
    if (type == TYPE_BOOL) return chance < 0.5;
    if (type == TYPE_UINT8) return 1 + chance * 40 * (double)(1 + (kind - 1) % COUNT_OF(spreads));
    /* Other integers are often indices into a small table. */
    return 1 + (kind + (unsigned)(chance * 2)) % 3;
}

bool sample_measure(tensor *t) {
    size_t count;
    if (!shape_count(&t->shape, &count) || count > LARGEST_SAMPLE / STRING_ROOM) return false;
    t->size = count * (t->type == TYPE_BYTES ? STRING_ROOM : datatype_width(t->type));
    return true;
}

void sample_write(const signature *s, size_t index, sample how, const tensor *t, void *data) {
    /* A mask of anything but ones and zeros makes nonsense of attention. */
    bool held_at_one =
        datatype_is_integer(t->type) && (strcasestr(s->inputs.items[index].name, "mask") ||
                                         (how.varied != EVERY_INPUT && how.varied != index));
    unsigned kind = held_at_one ? 0 : how.kind;
    unsigned short seed[3] = {0x330e, (unsigned short)index, (unsigned short)(kind * 7919)};
    size_t row = t->shape.rank > 0 ? (size_t)t->shape.dims[t->shape.rank - 1] : 1;
    size_t ones = held_at_one && how.with_zeros && how.kind % 2 == 0 ? row / 2 : row;
    if (kind == 0 && !how.with_zeros && holds_token_types(&s->inputs.items[index])) ones = 0;
    for (size_t i = 0, count = tensor_count(t); i < count; i++) {
        double value = ones == row || i % row < ones ? choose_value(t->type, kind, seed) : 0;
        if (t->type == TYPE_BYTES) {
            static const char words[][WORD + 1] = {"text", "word", "more"};
            data = mempcpy(data, &(uint32_t){WORD}, sizeof(uint32_t));
            data = mempcpy(data, words[(size_t)value - 1], WORD);
        } else {
            tensor_store(t->type, data, i, value);
        }
    }
}
