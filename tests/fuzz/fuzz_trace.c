/* The trace that ONNX Runtime writes for `inferd inspect --profile`. It is summed up or refused
 * with a reason, and operators come slowest first. */
#include "fuzz.h"
#include "server/optimize/profile_file.h"

void fuzz_one(bytes input) {
    buffer text = copy_padded(input, 0);
    operator_times times;
    error err = {0};
    bool ok = profile_file_read(&text, &times, &err);
    REQUIRE(ok ? times.runs > 0 : is_explained(&err));
    for (size_t i = 1; i < times.count; i++)
        REQUIRE(times.items[i - 1].microseconds >= times.items[i].microseconds);
    operator_times_free(&times);
    buffer_free(&text);
}
