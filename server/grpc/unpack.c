#include "server/grpc/unpack.h"

#include <stdlib.h>

/* Only a field that is sent again and again needs more than this many times the message. protobuf-c
 * copies all that it has of one each time, so this bounds the work too. */
enum { MOST_GROWTH = 128 };

typedef struct allocation {
    struct allocation *next;
    size_t size;
    max_align_t data[];
} allocation;

typedef struct unpacking {
    request *request;
    unpacked *out;
    size_t most;
    error *err;
    bool is_refused;
} unpacking;

static bool make_room(unpacking *u, size_t size) {
    if (size > u->most - u->out->charged)
        return error_set(u->err, ERR_TOO_LARGE,
                         "the message takes over %d times its size to unpack; send each field once",
                         MOST_GROWTH);
    if (!request_charge(u->request, size, u->err)) return false;
    u->out->charged += size;
    return true;
}

static void *allocate(void *context, size_t size) {
    unpacking *u = context;
    /* The C library has a head of its own for each. */
    u->is_refused = u->is_refused || !make_room(u, MIN(size, u->most) + 2 * sizeof(allocation));
    if (u->is_refused) return NULL;
    allocation *a = malloc(sizeof *a + size);
    if (!a) {
        u->is_refused = !error_set(u->err, ERR_UNAVAILABLE, "out of memory");
        return NULL;
    }
    a->next = u->out->allocations;
    a->size = size;
    u->out->allocations = a;
    return a->data;
}

static void keep(void *context, void *data) {
    (void)context, (void)data;
}

bool fail_malformed(const ProtobufCMessageDescriptor *type, error *err) {
    return error_set(err, ERR_INTERNAL, "the message is not a valid %s", type->name);
}

bool unpack(request *r, const ProtobufCMessageDescriptor *type, bytes packed, unpacked *out,
            error *err) {
    *out = (unpacked){0};
    unpacking u = {r, out, MOST_GROWTH * packed.size + 4 * KIB, err, false};
    out->message = protobuf_c_message_unpack(type, &(ProtobufCAllocator){allocate, keep, &u},
                                             packed.size, (const uint8_t *)packed.data);
    return !u.is_refused && (out->message || fail_malformed(type, err));
}

size_t unpacked_free(unpacked *u) {
    for (allocation *a = u->allocations, *next; a; a = next) {
        next = a->next;
        free(a);
    }
    size_t charged = u->charged;
    *u = (unpacked){0};
    return charged;
}

/* Each has an allocation to itself, with one byte more than it was sent with. */
bytes unpacked_text(const char *field) {
    if (!field || field == protobuf_c_empty_string) return bytes_of("");
    return (bytes){field, CONTAINER_OF(field, allocation, data)->size - 1};
}
