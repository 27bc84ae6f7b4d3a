/* Stands in for libFuzzer in the ordinary builds: runs a target on each file that is named. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

/* Not by file_read(), which some targets replace. */
static buffer read_input(const char *path) {
    static char text[MIB];
    FILE *file = fopen(path, "rbe");
    REQUIRE(file);
    size_t size = fread(text, 1, sizeof text, file);
    fclose(file);
    return copy_padded((bytes){text, size}, 0);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "%s\n", argv[i]);
        buffer input = read_input(argv[i]);
        fuzz_one(buffer_view(&input));
        buffer_free(&input);
    }
    return EXIT_SUCCESS;
}
