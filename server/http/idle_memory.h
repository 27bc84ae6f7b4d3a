/* The library maps a block for each connection and clears all of it after every request, so an idle
 * connection holds nothing but resident zeros. It offers no way to give them back. */
#pragma once

#include "base/util.h"

/* The block, given the first byte of a connection's request; NULL if that does not start a page. */
void *idle_memory_find(const char *request);

/* Drops the pages at the end that hold only zeros. They read the same afterwards, so this cannot
 * harm a request that has begun to arrive. Accepts NULL. */
void idle_memory_release(void *block, size_t size);
