#include "base/trace_ids.h"

#include <sys/random.h>

#include "base/clock.h"

static const char hex_digits[] = "0123456789abcdef";

void id_source_init(id_source *s) {
    if (getrandom(&s->state, sizeof s->state, GRND_NONBLOCK) < 0)
        s->state = clock_read(CLOCK_REALTIME);
}

/* SplitMix64, which visits every number once. */
uint64_t id_source_draw(id_source *s) {
    uint64_t bits;
    do {
        bits = s->state += 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    } while (bits == 0);
    return bits ^ bits >> 31;
}

void id_source_next(id_source *s, char out[MADE_ID_SIZE + 1]) {
    uint64_t bits = id_source_draw(s);
    for (size_t i = 0; i < MADE_ID_SIZE; i++, bits >>= 4)
        out[i] = hex_digits[bits & 15];
    out[MADE_ID_SIZE] = '\0';
}

static bool is_zero(bytes digits) {
    return strspn(digits.data, "0") >= digits.size;
}

trace_context trace_context_of(bytes header) {
    static const char form[] = "vv-tttttttttttttttttttttttttttttttt-pppppppppppppppp-ff";
    const size_t size = strlen(form);
    const trace_context none = {0};
    if (header.size < size || bytes_start_with(header, bytes_of("ff"))) return none;
    /* Versions after the first may add fields. */
    if (header.size > size && (is_zero((bytes){header.data, 2}) || header.data[size] != '-'))
        return none;
    for (size_t i = 0; i < size; i++)
        if (form[i] == '-' ? header.data[i] != '-' : !memchr(hex_digits, header.data[i], 16))
            return none;

    bool is_sampled = strchr("13579bdf", header.data[size - 1]);
    trace_context found = {{header.data + 3, 32}, {header.data + 36, 16}, is_sampled};
    return is_zero(found.trace_id) || is_zero(found.parent_id) ? none : found;
}
