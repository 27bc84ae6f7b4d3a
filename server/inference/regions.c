#include "server/inference/regions.h"

#include <assert.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/json_write.h"
#include "base/text.h"
#include "server/inference/guarded_copy.h"
#include "server/inference/shared_object.h"

/* Mappings take addresses, page tables and time to undo, and a sparse object costs its client
 * nothing. Other regions are copied through their descriptors. */
#define LARGEST_MAPPED (64 * MIB)
#define MOST_MAPPED (256 * MIB)

enum { MOST_REGIONS = 4096, MOST_FOR_A_KEY = 1024 };

struct region_table {
    list named;
    list leaving; /* unregistered, but still in use */
    list waiters; /* for those */
    size_t count, most;
    size_t mapped_bytes;
};

struct region {
    region_table *table;
    list link;
    uint64_t caller;
    char *name, *key;
    shared_object object;
    size_t users; /* its name, and each window */
};

region_table *regions_create(void) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    region_table *t = xmalloc(sizeof *t);
    /* Connections may take three quarters of the descriptors, and runners must still start. */
    *t = (region_table){.most = MIN(files.rlim_cur / 16, MOST_REGIONS)};
    list_init(&t->named);
    list_init(&t->leaving);
    list_init(&t->waiters);
    guarded_copy_prepare();
    return t;
}

/* Returns whether that was its last user. */
static bool let_go(region *g) {
    if (--g->users > 0) return false;
    g->table->count--;
    if (g->object.mapped) g->table->mapped_bytes -= g->object.size;
    list_remove(&g->link);
    shared_object_close(&g->object);
    free(g->name);
    free(g->key);
    free(g);
    return true;
}

static void take_name_away(region *g) {
    list_remove(&g->link);
    list_append(&g->table->leaving, &g->link);
    let_go(g);
}

void regions_destroy(region_table *t) {
    if (!t) return;
    LIST_EACH (&t->named, region, link, g)
        take_name_away(g);
    assert(t->count == 0);
    free(t);
}

void regions_drop_strangers(region_table *t, bool (*is_known)(void *context, uint64_t caller),
                            void *context) {
    LIST_EACH (&t->named, region, link, g)
        if (!is_known(context, g->caller)) take_name_away(g);
}

size_t regions_count(const region_table *t) {
    return t->count;
}

bool regions_check_allowed(const request *r, error *err) {
    return r->core->regions ||
           error_set(err, ERR_INVALID,
                     "shared memory is off; start inferd with --allow-client-shm, or send tensors "
                     "as binary data");
}

static bool is_meant(const region *g, const request *r, bytes name) {
    return g->caller == r->caller && (name.size == 0 || bytes_are(name, g->name));
}

static region *find(const list *among, const request *r, bytes name) {
    LIST_EACH (among, region, link, g)
        if (is_meant(g, r, name)) return g;
    return NULL;
}

bool regions_name_is_taken(const request *r, bytes name) {
    return r->core->regions && name.size > 0 && find(&r->core->regions->named, r, name);
}

static bool fail_unknown(bytes name, error *err) {
    return error_set(err, ERR_NOT_FOUND,
                     "Unable to find system shared memory region: '%.*s'; register it first",
                     BYTES_ARG(name));
}

/* Registering. */

static bool is_text(bytes text, size_t longest) {
    return text.size > 0 && text.size <= longest && !memchr(text.data, '\0', text.size) &&
           utf8_valid(text);
}

static bool check_order(const region_order *order, error *err) {
    bytes file = bytes_after(order->key, bytes_start_with(order->key, bytes_of("/")));
    if (!is_text(order->name, LONGEST_REGION_NAME))
        return error_set(err, ERR_INVALID, "its name must be 1 to %d bytes of UTF-8",
                         LONGEST_REGION_NAME);
    if (!is_text(file, NAME_MAX) || memchr(file.data, '/', file.size))
        return error_set(err, ERR_INVALID,
                         "'key' must name an object as shm_open() does: up to %d bytes, with no "
                         "slash but a leading one",
                         NAME_MAX);
    return order->size > 0 || error_set(err, ERR_INVALID, "'byte_size' must be at least 1");
}

/* Without keys there is one caller, who may have them all. */
static bool check_count(const region_table *t, uint64_t caller, error *err) {
    size_t own = 0, most_own = MIN(t->most / 2, MOST_FOR_A_KEY);
    LIST_EACH (&t->named, region, link, g)
        own += g->caller == caller;
    if (caller && own >= most_own)
        return error_set(err, ERR_INVALID, "an API key may have %zu regions; unregister some",
                         most_own);
    return t->count < t->most ||
           error_set(err, ERR_INVALID, "the server may have %zu regions; unregister some%s",
                     t->most, t->most < MOST_REGIONS ? ", or raise its ulimit -n" : "");
}

static bool is_anothers(const list *among, const region *fresh) {
    LIST_EACH (among, region, link, g)
        if (g->caller != fresh->caller && shared_objects_are_one(&g->object, &fresh->object))
            return true;
    return false;
}

static bool open_object(region *g, const region_order *order, error *err) {
    region_table *t = g->table;
    if (!shared_object_open(&g->object, g->key, order->offset, order->size, err)) return false;
    if (is_anothers(&t->named, g) || is_anothers(&t->leaving, g))
        return error_set(err, ERR_FORBIDDEN, "'%s' is registered under another API key", g->key);
    if (order->size <= MIN(LARGEST_MAPPED, MOST_MAPPED - t->mapped_bytes) &&
        shared_object_map(&g->object))
        t->mapped_bytes += order->size;
    return true;
}

static bool add_region(region_table *t, uint64_t caller, const region_order *order, error *err) {
    region *g = xmalloc(sizeof *g);
    *g = (region){.table = t,
                  .caller = caller,
                  .name = xstrndup(order->name.data, order->name.size),
                  .key = xstrndup(order->key.data, order->key.size),
                  .users = 1};
    bool ok = open_object(g, order, err);
    list_append(&t->named, &g->link);
    t->count++;
    if (!ok) let_go(g);
    return ok;
}

bool regions_register(const request *r, const region_order *order, error *err) {
    region_table *t = r->core->regions;
    if (!regions_check_allowed(r, err)) return false;
    /* In Triton's words, which clients look for. */
    if (regions_name_is_taken(r, order->name))
        return error_set(err, ERR_INVALID,
                         "shared memory region '%.*s' already in manager; unregister it first",
                         BYTES_ARG(order->name));
    return (check_order(order, err) && check_count(t, r->caller, err) &&
            add_region(t, r->caller, order, err)) ||
           error_within(err, "shared memory region '%.*s'", BYTES_ARG(order->name));
}

/* Unregistering. */

typedef struct removal {
    buffer name;
    request_step *next;
} removal;

static void clear_removal(void *state) {
    buffer_free(&((removal *)state)->name);
}

static void await_last_user(request *r) {
    region_table *t = r->core->regions;
    const removal *asked = request_attachment(r, clear_removal);
    if (find(&t->leaving, r, buffer_view(&asked->name)))
        request_wait(r, &t->waiters, await_last_user);
    else
        asked->next(r);
}

void regions_unregister(request *r, bytes name, request_step *next) {
    error err;
    if (!regions_check_allowed(r, &err)) {
        request_fail(r, &err);
        return;
    }
    LIST_EACH (&r->core->regions->named, region, link, g)
        if (is_meant(g, r, name)) take_name_away(g);
    removal *asked = request_attach(r, sizeof *asked, clear_removal);
    buffer_append(&asked->name, name.data, name.size);
    asked->next = next;
    await_last_user(r);
}

bool regions_describe(const request *r, bytes name, buffer *out, error *err) {
    if (!regions_check_allowed(r, err)) return false;
    if (name.size > 0 && !regions_name_is_taken(r, name)) return fail_unknown(name, err);
    buffer_putc(out, '[');
    LIST_EACH (&r->core->regions->named, region, link, g) {
        if (!is_meant(g, r, name)) continue;
        buffer_puts(out, "{\"name\":");
        json_put_string(out, bytes_of(g->name));
        buffer_puts(out, ",\"key\":");
        json_put_string(out, bytes_of(g->key));
        buffer_printf(out, ",\"offset\":%" PRIu64 ",\"byte_size\":%" PRIu64 "},", g->object.offset,
                      g->object.size);
    }
    json_close(out, ']');
    return true;
}

/* Windows. */

bool window_open(region_window *w, const request *r, bytes name, uint64_t offset, uint64_t size,
                 error *err) {
    if (!regions_check_allowed(r, err)) return false;
    region *g = name.size > 0 ? find(&r->core->regions->named, r, name) : NULL;
    if (!g) return fail_unknown(name, err);
    if (offset > g->object.size || size > g->object.size - offset)
        return error_set(err, ERR_INVALID,
                         "%" PRIu64 " bytes at offset %" PRIu64
                         " do not fit in shared memory region '%s', which has %" PRIu64,
                         size, offset, g->name, g->object.size);
    g->users++;
    *w = (region_window){g, offset, size};
    return true;
}

void window_close(region_window *w) {
    if (!w->region) return;
    region *g = w->region;
    region_table *t = g->table;
    w->region = NULL;
    if (let_go(g)) waiters_wake(&t->waiters);
}

bool windows_overlap(const region_window *a, const region_window *b) {
    const shared_object *of_a = &a->region->object, *of_b = &b->region->object;
    uint64_t from_a = of_a->offset + a->start, from_b = of_b->offset + b->start;
    return shared_objects_are_one(of_a, of_b) &&
           MAX(from_a, from_b) < MIN(from_a + a->size, from_b + b->size);
}

bool window_is_mapped(const region_window *w) {
    return w->region->object.mapped;
}

bool window_read(const region_window *w, size_t at, void *to, size_t size, error *err) {
    assert(at + size <= w->size);
    return shared_object_read(&w->region->object, w->start + at, to, size, err) ||
           error_within(err, "shared memory region '%s'", w->region->name);
}

bool window_write(const region_window *w, size_t at, bytes data, error *err) {
    assert(at + data.size <= w->size);
    return shared_object_write(&w->region->object, w->start + at, data, err) ||
           error_within(err, "shared memory region '%s'", w->region->name);
}
