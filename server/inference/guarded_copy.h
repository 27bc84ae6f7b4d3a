/* memcpy() from or to a mapping of a file that another process can shrink. A page that is gone
 * raises SIGBUS, and no look beforehand can rule that out, so the copy catches the signal. */
#pragma once

#include "base/util.h"

/* Once, before the first copy. Any other SIGBUS is still handled as it was. */
void guarded_copy_prepare(void);
/* For any thread. False if it met such a page, perhaps after copying some bytes. */
bool guarded_copy(void *to, const void *from, size_t size);
