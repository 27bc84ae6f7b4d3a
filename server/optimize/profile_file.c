#include "server/optimize/profile_file.h"

#include <stdlib.h>

#include "base/json_read.h"

typedef struct event {
    bytes category, name, operator, provider;
    int64_t start, duration;
} event;

static void read_arguments(json_reader *r, event *e) {
    bytes key;
    for (bool fresh = json_open_object(r, "'args'"); json_next_key(r, &fresh, &key);) {
        if (bytes_are(key, "op_name"))
            json_read_string(r, "'op_name'", &e->operator);
        else if (bytes_are(key, "provider"))
            json_read_string(r, "'provider'", &e->provider);
        else
            json_skip(r);
    }
}

static bool read_event(json_reader *r, event *e) {
    bytes key;
    *e = (event){0};
    for (bool fresh = json_open_object(r, "each event"); json_next_key(r, &fresh, &key);) {
        if (bytes_are(key, "cat"))
            json_read_string(r, "'cat'", &e->category);
        else if (bytes_are(key, "name"))
            json_read_string(r, "'name'", &e->name);
        else if (bytes_are(key, "ts"))
            json_read_integer(r, "'ts'", &e->start);
        else if (bytes_are(key, "dur"))
            json_read_integer(r, "'dur'", &e->duration);
        else if (bytes_are(key, "args"))
            read_arguments(r, e);
        else
            json_skip(r);
    }
    e->duration = MAX(e->duration, 0);
    return !r->failed;
}

static operator_time *find_operator(operator_times *t, bytes name) {
    for (size_t i = 0; i < t->count; i++)
        if (bytes_are(name, t->items[i].name)) return &t->items[i];
    t->items = xrealloc(t->items, t->count + 1, sizeof *t->items);
    t->items[t->count] = (operator_time){.name = xstrndup(name.data, name.size)};
    return &t->items[t->count++];
}

/* An event is written as it ends. So the earlier ones that began after it are its subgraph's. */
static void add_node(operator_times *t, buffer *earlier, const event *e) {
    uint64_t own = (uint64_t)e->duration;
    for (; earlier->size > 0; earlier->size -= sizeof *e) {
        const event *last = (const event *)(earlier->data + earlier->size) - 1;
        if (last->start < e->start) break;
        own -= MIN((uint64_t)last->duration, own);
    }
    buffer_append(earlier, e, sizeof *e);
    operator_time *total = find_operator(t, e->operator);
    total->calls++;
    total->microseconds += own;
    total->ran_on_cpu |= bytes_are(e->provider, "CPUExecutionProvider");
}

static int slowest_first(const void *a, const void *b) {
    const operator_time *x = a, *y = b;
    if (x->microseconds != y->microseconds) return x->microseconds > y->microseconds ? -1 : 1;
    return strcmp(x->name, y->name);
}

bool profile_file_read(buffer *text, operator_times *out, error *err) {
    memset(buffer_reserve(text, JSON_PADDING), 0, JSON_PADDING);
    json_reader r = json_reader_start(text->data, text->size, err);
    buffer earlier = {0};
    bool is_warm = false;
    event e;
    *out = (operator_times){0};
    for (bool fresh = json_open_array(&r, "a trace");
         json_next_element(&r, &fresh) && read_event(&r, &e);) {
        if (is_warm && bytes_are(e.category, "Node") && e.operator.size > 0 && e.provider.size > 0)
            add_node(out, &earlier, &e);
        if (!bytes_are(e.category, "Session") || !bytes_are(e.name, "model_run")) continue;
        out->runs += is_warm;
        out->microseconds += is_warm ? (uint64_t)e.duration : 0;
        earlier.size = 0;
        is_warm = true;
    }
    buffer_free(&earlier);
    if (out->count > 0) qsort(out->items, out->count, sizeof *out->items, slowest_first);
    return json_reader_finish(&r) &&
           (out->runs > 0 ||
            error_set(err, ERR_TOO_LARGE, "it holds no whole run after the first"));
}

void operator_times_free(operator_times *t) {
    for (size_t i = 0; i < t->count; i++)
        free(t->items[i].name);
    free(t->items);
}
