#include "ipc/runner_config.h"
#include "unit.h"

TEST(a_config_from_another_version_is_refused) {
    buffer b = {0};
    runner_config_put(&b, &(runner_config){.threads = 3, .runtime = "", .plugin_path = ""});
    runner_config out;
    error err;
    assert_true(runner_config_get(&(message){.rest = buffer_view(&b)}, &out, &err));
    assert_int_equal(out.threads, 3);

    b.data[0] = '9';
    assert_false(runner_config_get(&(message){.rest = buffer_view(&b)}, &out, &err));
    assert_mentions(err.text, "restart inferd");
    buffer_free(&b);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_config_from_another_version_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
