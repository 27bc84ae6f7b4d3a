/* What holds for every row of the table. The system tests serve a model of each family. */
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "config/family_table.h"
#include "unit.h"

/* A suggestion that is misspelt, or out of range, would be passed over in silence. */
static void assert_settings_are_taken(const family *f, const char *settings) {
    for (bytes word; take_word(&settings, " ", &word);) {
        image_settings s = {0};
        char *one = xstrndup(word.data, word.size);
        family_suggest(&s, one);
        if (s.origins.count != 1) fail_msg("%s: '%s' is not taken", f->name, one);
        image_settings_free(&s);
        free(one);
    }
}

TEST(each_row_has_a_task_or_a_refusal_and_valid_settings) {
    const family *f;
    for (size_t i = 0; (f = family_at(i)); i++) {
        assert_true((f->task == TASK_AUTO) == (f->refusal != NULL));
        assert_settings_are_taken(f, f->feeding);
        assert_settings_are_taken(f, f->reading);
        const char *unsure = f->unsure;
        for (bytes key; take_word(&unsure, " ", &key);)
            assert_non_null(setting_find(image_table, key));
    }
}

TEST(no_two_have_one_name) {
    for (size_t i = 0; family_at(i); i++)
        for (size_t k = 0; k < i; k++)
            assert_int_not_equal(strcasecmp(family_at(i)->name, family_at(k)->name), 0);
}

TEST(the_manual_lists_each) {
    buffer manual = {0};
    assert_true(text_file_read("docs/image-models.md", &manual, &(error){0}));
    for (size_t i = 0; family_at(i); i++) {
        char *cell = xasprintf("\n| %s |", family_at(i)->name);
        if (!strcasestr(buffer_text(&manual), cell)) fail_msg("it lacks %s", family_at(i)->name);
        free(cell);
    }
    buffer_free(&manual);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_has_a_task_or_a_refusal_and_valid_settings),
        cmocka_unit_test(no_two_have_one_name),
        cmocka_unit_test(the_manual_lists_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
