/* Files that ONNX Runtime would not load. tests/system/test_coupling.py has those that it does. */
#include <stdlib.h>

#include "graph/coupling/coupling.h"
#include "unit.h"

static void assert_refused(const char *path, const char *cause) {
    char *reason = coupling_find_in_file(path);
    assert_non_null(reason);
    assert_mentions(reason, cause);
    free(reason);
}

TEST(a_function_that_calls_itself_is_given_up_on) {
    assert_refused("tests/unit/graph/samples/recursive.onnx", "too large");
}

/* Each of its 40 functions calls the next one twice. */
TEST(so_is_a_small_file_that_stands_for_a_huge_graph) {
    assert_refused("tests/unit/graph/samples/doubling.onnx", "too large");
}

TEST(a_file_that_cannot_be_read_does_not_pass) {
    assert_refused("tests/data/broken-models/truncated/1/model.onnx", "ends early");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_that_calls_itself_is_given_up_on),
        cmocka_unit_test(so_is_a_small_file_that_stands_for_a_huge_graph),
        cmocka_unit_test(a_file_that_cannot_be_read_does_not_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
