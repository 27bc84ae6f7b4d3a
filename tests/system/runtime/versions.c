/* Stands in for each library of the CUDA runtime and of cuDNN, of which only versions are asked. */
#include <stddef.h>

int cudaRuntimeGetVersion(int *version) {
    *version = 12090;
    return 0;
}

size_t cudnnGetVersion(void) {
    return 91002;
}
