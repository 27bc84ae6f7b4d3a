#include <stdlib.h>

#include "base/file.h"
#include "graph/external_data.h"
#include "graph/rewrite/draft.h"
#include "graph/rewrite/model_file.h"
#include "unit.h"

enum { COUNT = 1500 };

typedef struct fixture {
    region memory;
    char folder[32], *path, *data_path;
    float values[2][COUNT];
    onnx_model model;
} fixture;

/* A model of two large initializers and a small one. */
static int set_up(void **state) {
    fixture *f = *state = xcalloc(1, sizeof *f);
    assert_non_null(mkdtemp(strcpy(f->folder, "/tmp/inferd-test-XXXXXX")));
    f->path = path_join(f->folder, "model.onnx");
    f->data_path = path_join(f->folder, "model.onnx_data");
    onnx__model__init(&f->model);
    workspace work = {.memory = &f->memory};
    const onnx_graph empty = ONNX__GRAPH__INIT;
    draft d = draft_begin(&work, &f->model, &empty);
    for (size_t i = 0; i < 2; i++) {
        f->values[i][COUNT - 1] = (float)i + 1;
        draft_floats(&d, f->values[i], COUNT);
    }
    draft_float(&d, 3);
    f->model.graph = draft_end_graph(&d);
    return 0;
}

static int tear_down(void **state) {
    fixture *f = *state;
    path_remove_tree(f->folder);
    region_free(&f->memory);
    free(f->path);
    free(f->data_path);
    free(f);
    return 0;
}

static void a_model_within_the_limit_is_one_file(void **state) {
    fixture *f = *state;
    assert_true(model_file_write(&f->model, f->path, MIB, &(error){0}));
    assert_false(path_is_file(f->data_path));
}

static void larger_weights_go_beside_the_model_and_read_back(void **state) {
    fixture *f = *state;
    assert_true(model_file_write(&f->model, f->path, KIB, &(error){0}));
    external_files files;
    assert_true(external_files_find(f->path, &files, &(error){0}));
    assert_int_equal(files.count, 1);
    assert_string_equal(files.names[0], "model.onnx_data");
    external_files_free(&files);

    const onnx_model *back = model_file_read(f->path, &f->memory, &(error){0});
    assert_non_null(back);
    assert_int_equal(onnx__model__get_packed_size(back), onnx__model__get_packed_size(&f->model));
    for (size_t i = 0; i < 2; i++)
        assert_memory_equal(back->graph->initializer[i]->raw_data.data, f->values[i],
                            sizeof f->values[i]);
}

static void a_failure_leaves_no_file(void **state) {
    fixture *f = *state;
    error err = {0};
    assert_false(model_file_write(&f->model, f->path, 10, &err));
    assert_int_equal(err.kind, ERR_TOO_LARGE);
    assert_false(path_is_file(f->path) || path_is_file(f->data_path));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_model_within_the_limit_is_one_file, set_up, tear_down),
        cmocka_unit_test_setup_teardown(larger_weights_go_beside_the_model_and_read_back, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_failure_leaves_no_file, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
