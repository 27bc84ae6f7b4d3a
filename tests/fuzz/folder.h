/* Takes the place of the disk for file_read(). */
#pragma once

#include "base/buffer.h"

/* Borrows sections that are each a file: a line with its name, and then its contents. */
void folder_holds(bytes sections);
/* NULL data if there is no such file. */
bytes folder_find(const char *name);
