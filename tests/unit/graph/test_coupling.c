/* Files that ONNX Runtime would not load. tests/system/test_coupling.py has those that it does. */
#include <stdlib.h>

#include "graph/coupling/coupling.h"
#include "graph/onnx.h"
#include "unit.h"

static void assert_refused(const char *path, const char *cause) {
    onnx_model *model = onnx_read(path, &(error){0});
    assert_non_null(model);
    char *reason = coupling_find(model);
    assert_non_null(reason);
    assert_mentions(reason, cause);
    free(reason);
    onnx_free(model);
}

TEST(a_function_that_calls_itself_is_given_up_on) {
    assert_refused("tests/unit/graph/samples/recursive.onnx", "too large");
}

/* Each of its 40 functions calls the next one twice. */
TEST(so_is_a_small_file_that_stands_for_a_huge_graph) {
    assert_refused("tests/unit/graph/samples/doubling.onnx", "too large");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_that_calls_itself_is_given_up_on),
        cmocka_unit_test(so_is_a_small_file_that_stands_for_a_huge_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
