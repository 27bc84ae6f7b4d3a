/* Spans as OpenTelemetry's protocol has them. For any thread. */
#pragma once

#include "base/pairs.h"

enum { TRACE_ID_SIZE = 16, SPAN_ID_SIZE = 8, MOST_ATTRIBUTES = 16 };

typedef struct span_attribute {
    const char *key;
    bytes text; /* with no data, the value is `number` */
    int64_t number;
} span_attribute;

/* It owns nothing. */
typedef struct otlp_span {
    bytes trace_id, trace_state;
    uint64_t id, parent; /* as they lie in memory; 0 is none */
    bytes name;
    bool is_server;
    uint64_t start, end; /* since 1970 */
    const span_attribute *attributes;
    size_t attribute_count;
    const char *error; /* or NULL */
} otlp_span;

/* Packed spans, each after its length, as a BYTES tensor has its strings. */
typedef struct span_list {
    buffer packed;
    size_t count;
} span_list;

/* Text that is not UTF-8 is mended, since a collector would refuse the whole batch. */
void otlp_add_span(span_list *to, const otlp_span *s);

/* Appends the body of an export, of `count` spans that it cuts off `*packed`. */
void otlp_put_request(buffer *out, const pair_list *resource, bytes *packed, size_t count);
/* How many spans the body of a successful answer says were refused. */
uint64_t otlp_rejected_spans(bytes response);
