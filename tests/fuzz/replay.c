/* Stands in for libFuzzer in the ordinary builds: runs a target on each file that is named. */
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "fuzz.h"

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        buffer file = {0};
        error err;
        fprintf(stderr, "%s\n", argv[i]);
        REQUIRE(file_read(argv[i], MIB, &file, &err));
        buffer exact = copy_padded(buffer_view(&file), 0);
        fuzz_one(buffer_view(&exact));
        buffer_free(&exact);
        buffer_free(&file);
    }
    return EXIT_SUCCESS;
}
