/* The file starts with a byte order, a version and the offset of a directory. That is a count of
 * entries, the entries, and the offset of the next. An entry is a tag (2 bytes), a type (2), a
 * count (a word), and a word that holds the values if they fit, or else their offset. */
#include "image/tiff_tags.h"

enum { BIG_VERSION = 43, ENTRY_HEAD = 4, MOST_ENTRIES = 4096 };
enum { BYTE = 1, SHORT = 3, LONG = 4, RATIONAL = 5, SLONG = 9, IFD = 13, LONG8 = 16, IFD8 = 18 };

static uint64_t read_number(bytes file, uint64_t at, size_t size) {
    if (at > file.size || size > file.size - at) return 0;
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)file.data[at + (*file.data == 'M' ? i : size - 1 - i)];
    return number;
}

static size_t word_size(bytes file) {
    return read_number(file, 2, 2) == BIG_VERSION ? 8 : 4;
}

static size_t count_size(bytes file) {
    return word_size(file) == 8 ? 8 : 2;
}

static uint64_t count_entries(tiff_directory d) {
    return d.at ? MIN(read_number(d.file, d.at, count_size(d.file)), MOST_ENTRIES) : 0;
}

static uint64_t entry_at(tiff_directory d, uint64_t index) {
    return d.at + count_size(d.file) + index * (ENTRY_HEAD + 2 * word_size(d.file));
}

tiff_directory tiff_first_directory(bytes file) {
    bool is_tiff = bytes_start_with(file, bytes_of("II")) || bytes_start_with(file, bytes_of("MM"));
    size_t word = word_size(file);
    return (tiff_directory){file, is_tiff ? read_number(file, word, word) : 0};
}

tiff_directory tiff_next_directory(tiff_directory d) {
    if (d.at) d.at = read_number(d.file, entry_at(d, count_entries(d)), word_size(d.file));
    return d;
}

typedef struct entry {
    uint64_t type, count, values_at;
    size_t value_size; /* 0 for a type that is not read */
} entry;

static entry read_entry(bytes file, uint64_t at) {
    static const uint8_t sizes[] = {[BYTE] = 1,  [SHORT] = 2, [LONG] = 4,  [RATIONAL] = 8,
                                    [SLONG] = 4, [IFD] = 4,   [LONG8] = 8, [IFD8] = 8};
    size_t word = word_size(file);
    entry e = {.type = read_number(file, at + 2, 2),
               .count = read_number(file, at + ENTRY_HEAD, word),
               .values_at = at + ENTRY_HEAD + word};
    e.value_size = e.type < COUNT_OF(sizes) ? sizes[e.type] : 0;
    if (e.count * e.value_size > word) e.values_at = read_number(file, e.values_at, word);
    return e;
}

static entry find_entry(tiff_directory d, uint16_t tag) {
    for (uint64_t i = 0, count = count_entries(d); i < count; i++)
        if (read_number(d.file, entry_at(d, i), 2) == tag)
            return read_entry(d.file, entry_at(d, i));
    return (entry){0};
}

uint64_t tiff_count(tiff_directory d, uint16_t tag) {
    return find_entry(d, tag).count;
}

uint64_t tiff_integer(tiff_directory d, uint16_t tag, uint32_t index) {
    entry e = find_entry(d, tag);
    if (index >= e.count || e.type == RATIONAL) return 0;
    return read_number(d.file, e.values_at + index * e.value_size, e.value_size);
}

double tiff_number(tiff_directory d, uint16_t tag) {
    entry e = find_entry(d, tag);
    if (e.type != RATIONAL) return (double)tiff_integer(d, tag, 0);
    uint64_t divisor = read_number(d.file, e.values_at + 4, 4);
    return divisor ? (double)read_number(d.file, e.values_at, 4) / (double)divisor : 0;
}
