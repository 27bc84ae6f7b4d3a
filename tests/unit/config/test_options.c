#include "base/clock.h"
#include "config/model_folder.h"
#include "scratch.h"

static options parsed;
static error err;

/* Unlike clearenv(), leaves a list, as every process starts with. */
static void clear_environment(void) {
    static char *empty[] = {NULL};
    environ = empty;
}

static bool parse(command_bit command, char **args) {
    options_free(&parsed);
    return options_parse(command, args, &parsed, &err);
}

#define SERVE(...) parse(FOR_SERVE, (char *[]){__VA_ARGS__, NULL})

TEST(defaults_are_the_documented_ones) {
    clear_environment();
    assert_true(SERVE("models"));
    assert_string_equal(parsed.host, "127.0.0.1");
    assert_string_equal(parsed.device, "auto");
    assert_int_equal(parsed.port, 8000);
    assert_int_equal(parsed.timeout, 120 * SECOND);
    assert_int_equal(parsed.max_body, 256 * MIB);
    assert_int_equal(parsed.max_pixels, 256000000);
    assert_int_equal(parsed.drain_delay, 0);
    assert_int_equal(parsed.drain_timeout, 30 * SECOND);
    assert_true(parsed.threads >= 1);
}

TEST(flag_beats_variable_beats_file) {
    WRITE("config.json", "{\"port\":1, \"threads\":1, \"instances\":7}");
    clear_environment();
    setenv("INFERD_CONFIG", "config.json", 1);
    setenv("INFERD_PORT", "2", 1);
    setenv("INFERD_THREADS", "2", 1);

    assert_true(SERVE("--port", "3", "models"));

    assert_int_equal(parsed.port, 3);
    assert_int_equal(parsed.threads, 2);
    assert_int_equal(parsed.instances, 7);
    assert_int_equal(parsed.path_count, 1);
}

TEST(each_use_of_a_list_counts_once_and_the_files_first) {
    WRITE("config.json", "{\"load-model\":\"a\"}");
    clear_environment();
    setenv("INFERD_LOAD_MODEL", "b", 1);

    assert_true(SERVE("--load-model", "c", "--config", "config.json"));

    assert_string_equal(parsed.load_models, "a,b,c");
}

TEST(paths_and_flags_mix_until_two_dashes) {
    clear_environment();
    assert_true(SERVE("a", "--port=1", "-", "--", "--port"));
    assert_int_equal(parsed.port, 1);
    assert_int_equal(parsed.path_count, 3);
    assert_string_equal(parsed.paths[1], "-");
    assert_string_equal(parsed.paths[2], "--port");
}

TEST(empty_and_kubernetes_variables_are_ignored) {
    clear_environment();
    setenv("INFERD_HOST", "", 1);
    setenv("INFERD_PORT", "tcp://127.0.0.1:80", 1);
    assert_true(SERVE("models"));
    assert_string_equal(parsed.host, "127.0.0.1");
    assert_int_equal(parsed.port, 8000);
}

TEST(a_wrong_flag_is_named) {
    clear_environment();
    assert_false(SERVE("--max-bdoy=1"));
    assert_string_equal(err.text, "unknown option '--max-bdoy'; did you mean '--max-body'?");
    assert_false(SERVE("--port"));
    assert_string_equal(err.text, "--port needs a value");
    assert_false(SERVE("--port", "http"));
    assert_string_equal(err.text, "--port: 'http' is not a whole number");
    assert_false(parse(FOR_INSPECT, (char *[]){"--timeout=1", NULL}));
    assert_string_equal(err.text, "--timeout does not apply to this command");
}

TEST(a_missing_config_file_stops_everything_but_help) {
    clear_environment();
    assert_false(SERVE("--config", "absent.json"));
    assert_mentions(err.text, "absent.json");
    assert_true(SERVE("--config", "absent.json", "--help") && parsed.wants_help);
}

TEST(a_model_overrides_the_options_that_it_names) {
    clear_environment();
    assert_true(SERVE("--instances=2", "--max-batch=8"));
    WRITE("model/inferd.json", "{\"instances\":3, \"image\":{\"channels\":\"BGR\"}}");
    WRITE("model/labels.txt", "cat\ndog\n");

    model_settings s;
    assert_true(model_folder_read("model", NULL, &parsed, &s, &err));

    assert_int_equal(s.instances, 3);
    assert_int_equal(s.max_batch, 8);
    assert_int_equal(s.image.channels, CHANNELS_BGR);
    assert_int_equal(s.labels.count, 2);
    model_settings_free(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_the_documented_ones),
        cmocka_unit_test(flag_beats_variable_beats_file),
        cmocka_unit_test(each_use_of_a_list_counts_once_and_the_files_first),
        cmocka_unit_test(paths_and_flags_mix_until_two_dashes),
        cmocka_unit_test(empty_and_kubernetes_variables_are_ignored),
        cmocka_unit_test(a_wrong_flag_is_named),
        cmocka_unit_test(a_missing_config_file_stops_everything_but_help),
        cmocka_unit_test(a_model_overrides_the_options_that_it_names),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
