/* System shared memory: the regions that clients have registered, whatever their protocol. Each API
 * key has names of its own, and an object belongs to one key while it is registered. Everything is
 * for the loop, except where it says otherwise. */
#pragma once

#include "server/inference/request.h"

typedef struct region_table region_table;
typedef struct region region;

enum { LONGEST_REGION_NAME = 255 };

region_table *regions_create(void);
/* Accepts NULL. No request may be left. */
void regions_destroy(region_table *t);
/* Unregisters those of each caller that `is_known` no longer knows. */
void regions_drop_strangers(region_table *t, bool (*is_known)(void *context, uint64_t caller),
                            void *context);
/* How many are open. */
size_t regions_count(const region_table *t);

/* For any thread. Fails without --allow-client-shm, as does all that follows. */
bool regions_check_allowed(const request *r, error *err);

/* Managing them. For the last two, an empty name means all. */

typedef struct region_order {
    bytes name, key;
    uint64_t offset, size;
} region_order;

/* Whether registering it would fail for its name alone. */
bool regions_name_is_taken(const request *r, bytes name);
bool regions_register(const request *r, const region_order *order, error *err);
/* The name is free at once, and `next` follows when no request uses the region any more. */
void regions_unregister(request *r, bytes name, request_step *next);
/* Appends a JSON array of {name, key, offset, byte_size}. */
bool regions_describe(const request *r, bytes name, buffer *out, error *err);

/* Using them. */

/* Bytes of a region that stays open until the window is closed. */
typedef struct region_window {
    region *region;
    uint64_t start, size;
} region_window;

bool window_open(region_window *w, const request *r, bytes name, uint64_t offset, uint64_t size,
                 error *err);
/* Accepts a zeroed one, and being called again. */
void window_close(region_window *w);
bool windows_overlap(const region_window *a, const region_window *b);
bool window_is_mapped(const region_window *w);

/* For the pool, or if it is mapped for any thread. The range must lie in the window. */
bool window_read(const region_window *w, size_t at, void *to, size_t size, error *err);
bool window_write(const region_window *w, size_t at, bytes data, error *err);
