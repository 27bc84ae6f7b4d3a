/* What the fuzz targets share. Each fuzz_NAME.c opens with the layout of its input and with what
 * must hold for it, and defines fuzz_one(). */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

void fuzz_one(bytes input);

/* libFuzzer's way in, which replay.c takes too. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Declares a function that takes the calls to `name`, which CMakeLists.txt must list as replaced.
 */
#define REPLACES(name, with) extern __typeof__(name)(with) __asm__("__wrap_" #name)
/* Declares a way to call the function that was replaced. */
#define ORIGINAL(name, as) extern __typeof__(name)(as) __asm__("__real_" #name)

/* Each cuts something off the front of the input, and yields 0 or nothing once that is used up. */
uint8_t take_byte(bytes *input);
bytes take_line(bytes *input);
/* Up to the next line of four equals signs. */
bytes take_section(bytes *input);

/* A copy followed by `padding` NULs and not a byte more, so that reading past them is seen. */
buffer copy_padded(bytes text, size_t padding);
/* The caller frees it. */
char *copy_text(bytes text);

bool lies_within(bytes part, bytes whole);
/* Whether it has a kind and says something. */
bool is_explained(const error *err);
/* By the reader that fuzz_json.c holds against jansson. */
bool is_json(bytes text);
