/* Reads CSV (RFC 4180) whose first line names the columns. For any thread. */
#pragma once

#include "server/tasks/table/frame.h"

/* The text must be followed by a NUL, and is changed. */
bool records_read_csv(frame *f, char *text, size_t size, error *err);
