/* What one run is given: each input as the parts that several requests brought, and the outputs
 * that are wanted. A feed owns nothing. */
#pragma once

#include "base/tensor.h"
#include "providers/runtime.h"

typedef struct padding {
    size_t axis; /* 0 for none */
    uint64_t value;
} padding;

/* Tensors that become one, along their first axis. */
typedef struct stack {
    size_t index; /* in the signature */
    const tensor *parts;
    size_t count;
    padding pad;
    tensor whole; /* its type, shape and size, with no data */
} stack;

typedef struct feed {
    stack *inputs; /* by rising index */
    size_t input_count;
    size_t *outputs; /* indices in the signature */
    size_t output_count;
} feed;

stack stack_of(size_t index, const tensor *parts, size_t count, padding pad);
/* Writes `whole.size` bytes. */
void stack_copy(const stack *s, void *to);
/* A lone part of numbers is only wrapped; others are copied into memory from `allocator`. Release
 * `*out` whether this succeeds or not. */
bool stack_value(const runtime *rt, const stack *s, OrtAllocator *allocator, OrtValue **out,
                 error *err);

size_t feed_size(const feed *f);
