#include "server/client/otlp.h"

#include <assert.h>
#include <stdlib.h>

#include "base/tensor.h"
#include "base/text.h"
#include "otlp.pb-c.h"

/* A pair, and what it points to. */
typedef struct attribute {
    Otlp__Pair pair;
    Otlp__Value value;
    buffer mended;
} attribute;

static ProtobufCBinaryData binary(bytes view) {
    return (ProtobufCBinaryData){view.size, (uint8_t *)view.data};
}

static ProtobufCBinaryData id_of(const uint64_t *id) {
    return binary((bytes){(const char *)id, *id ? SPAN_ID_SIZE : 0});
}

static ProtobufCBinaryData text_of(bytes text, buffer *mended) {
    if (utf8_valid(text)) return binary(text);
    utf8_put_mended(mended, text);
    return binary(buffer_view(mended));
}

static Otlp__Pair *fill_attribute(attribute *a, span_attribute from) {
    otlp__pair__init(&a->pair);
    otlp__value__init(&a->value);
    a->mended = (buffer){0};
    a->pair.key = (char *)from.key;
    a->pair.value = &a->value;
    a->value.kind_case = from.text.data ? OTLP__VALUE__KIND_TEXT : OTLP__VALUE__KIND_NUMBER;
    if (from.text.data)
        a->value.text = text_of(from.text, &a->mended);
    else
        a->value.number = from.number;
    return &a->pair;
}

static void put_message(buffer *out, const ProtobufCMessage *m) {
    char *room = buffer_reserve(out, protobuf_c_message_get_packed_size(m));
    out->size += protobuf_c_message_pack(m, (uint8_t *)room);
}

void otlp_add_span(span_list *to, const otlp_span *s) {
    attribute attributes[MOST_ATTRIBUTES];
    Otlp__Pair *pairs[MOST_ATTRIBUTES];
    assert(s->attribute_count <= MOST_ATTRIBUTES);
    for (size_t i = 0; i < s->attribute_count; i++)
        pairs[i] = fill_attribute(&attributes[i], s->attributes[i]);

    buffer name = {0}, message = {0};
    Otlp__Status status = OTLP__STATUS__INIT;
    Otlp__Span span = OTLP__SPAN__INIT;
    span.trace_id = binary(s->trace_id);
    span.trace_state = binary(s->trace_state);
    span.span_id = id_of(&s->id);
    span.parent_span_id = id_of(&s->parent);
    span.name = text_of(s->name, &name);
    span.kind = s->is_server ? OTLP__SPAN__KIND__SERVER : OTLP__SPAN__KIND__INTERNAL;
    span.start_time = s->start;
    span.end_time = s->end;
    span.attributes = pairs;
    span.n_attributes = s->attribute_count;
    if (s->error) {
        status.code = OTLP__STATUS__CODE__ERROR;
        status.message = text_of(bytes_of(s->error), &message);
        span.status = &status;
    }
    size_t opened = tensor_open_string(&to->packed);
    put_message(&to->packed, &span.base);
    tensor_close_string(&to->packed, opened);
    to->count++;

    for (size_t i = 0; i < s->attribute_count; i++)
        buffer_free(&attributes[i].mended);
    buffer_free(&name);
    buffer_free(&message);
}

static void put_from_resource(buffer *out, Otlp__Resource *resource, bytes *packed, size_t count) {
    Otlp__Scope scope = OTLP__SCOPE__INIT;
    scope.name = (char *)"inferd";
    scope.version = (char *)INFERD_VERSION;
    Otlp__ScopeSpans of_scope = OTLP__SCOPE_SPANS__INIT;
    of_scope.scope = &scope;
    of_scope.spans = xcalloc(count, sizeof *of_scope.spans);
    for (bytes span; of_scope.n_spans < count && tensor_take_string(packed, &span);)
        of_scope.spans[of_scope.n_spans++] = binary(span);

    Otlp__ResourceSpans of_resource = OTLP__RESOURCE_SPANS__INIT;
    of_resource.resource = resource;
    of_resource.scope_spans = (Otlp__ScopeSpans *[]){&of_scope};
    of_resource.n_scope_spans = 1;
    Otlp__Request request = OTLP__REQUEST__INIT;
    request.resource_spans = (Otlp__ResourceSpans *[]){&of_resource};
    request.n_resource_spans = 1;
    put_message(out, &request.base);
    free(of_scope.spans);
}

void otlp_put_request(buffer *out, const pair_list *resource, bytes *packed, size_t count) {
    attribute *attributes = xcalloc(resource->count, sizeof *attributes);
    Otlp__Resource described = OTLP__RESOURCE__INIT;
    described.attributes = (Otlp__Pair **)xcalloc(resource->count, sizeof(Otlp__Pair *));
    described.n_attributes = resource->count;
    for (size_t i = 0; i < resource->count; i++)
        described.attributes[i] =
            fill_attribute(&attributes[i], (span_attribute){resource->keys[i],
                                                            .text = bytes_of(resource->values[i])});
    put_from_resource(out, &described, packed, count);
    for (size_t i = 0; i < resource->count; i++)
        buffer_free(&attributes[i].mended);
    free((void *)described.attributes);
    free(attributes);
}

uint64_t otlp_rejected_spans(bytes response) {
    Otlp__Response *read =
        otlp__response__unpack(NULL, response.size, (const uint8_t *)response.data);
    if (!read) return 0;
    int64_t rejected = read->partial_success ? read->partial_success->rejected_spans : 0;
    otlp__response__free_unpacked(read, NULL);
    return (uint64_t)MAX(rejected, 0);
}
