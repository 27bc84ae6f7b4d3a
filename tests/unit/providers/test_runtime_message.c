#include <stdlib.h>

#include "base/util.h"
#include "providers/runtime_message.h"
#include "unit.h"

static void assert_tidies(const char *message, const char *wanted) {
    char *tidied = runtime_message_clean(message);
    assert_string_equal(tidied, wanted);
    free(tidied);
}

TEST(a_failed_run_keeps_its_operator_and_cause) {
    assert_tidies("Non-zero status code returned while running Gather node. Name:'' Status "
                  "Message: indices element out of data bounds, idx=99",
                  "Gather node. indices element out of data bounds, idx=99");
    assert_tidies("Non-zero status code returned while running Add node. Name:'sum' Status "
                  "Message: wrong",
                  "Add node. Name:'sum' wrong");
}

TEST(a_failed_load_loses_its_preamble) {
    assert_tidies("Load model from /my models/a.onnx failed:Protobuf parsing failed.",
                  "Protobuf parsing failed.");
    assert_tidies("Exception during initialization: no weights", "no weights");
}

TEST(source_locations_and_signatures_go) {
    assert_tidies("/src/core/bfc_arena.cc:376 void* onnxruntime::BFCArena::Allocate(size_t, bool) "
                  "Failed to allocate (twice)",
                  "Failed to allocate (twice)");
    assert_tidies("/src/tensor.h:9 const T* Tensor::Data(std::function<void(int)>) const "
                  "[with T = float[2]] type mismatch",
                  "type mismatch");
    assert_tidies("/src/a.cc:1 f()::<lambda(int)> cause", "cause");
    assert_tidies("matmul_helper.h:59 Compute MatMul dimension mismatch",
                  "MatMul dimension mismatch");
}

TEST(a_cuda_failure_loses_the_host_name_and_the_source_path) {
    assert_tidies("CUDA failure 2: out of memory ; GPU=0 ; hostname=db7 ; file=/src/a.cc ; "
                  "line=5 ; expr=cudaMalloc(&p, size); ",
                  "CUDA failure 2: out of memory ; expr=cudaMalloc(&p, size);");
}

TEST(what_only_resembles_a_location_stays) {
    assert_tidies("input_1:0 has index:3 in model.onnx:12 here",
                  "input_1:0 has index:3 in model.onnx:12 here");
}

TEST(the_result_is_one_line) {
    assert_tidies(" Got: 2\r\n\tExpected:  3\n", "Got: 2 Expected: 3");
    assert_tidies("", "");
}

TEST(a_message_may_stop_anywhere) {
    static const char message[] = "Load model from a failed:/b.cc:1 f(g(int)) const [with T] cause";
    for (size_t size = 0; size < sizeof message; size++) {
        char *cut = xstrndup(message, size), *tidied = runtime_message_clean(cut);
        assert_true(strlen(tidied) <= size);
        free(tidied);
        free(cut);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_run_keeps_its_operator_and_cause),
        cmocka_unit_test(a_failed_load_loses_its_preamble),
        cmocka_unit_test(source_locations_and_signatures_go),
        cmocka_unit_test(a_cuda_failure_loses_the_host_name_and_the_source_path),
        cmocka_unit_test(what_only_resembles_a_location_stays),
        cmocka_unit_test(the_result_is_one_line),
        cmocka_unit_test(a_message_may_stop_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
