/* A log that would otherwise bury the fuzzer's own. */
#include "base/log.h"
#include "fuzz.h"

REPLACES(log_write, log_nothing);

void log_nothing(log_level level, const char *model, const char *format, ...) {
    (void)level, (void)model, (void)format;
}
