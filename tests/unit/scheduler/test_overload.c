#include "base/clock.h"
#include "server/scheduler/overload.h"
#include "unit.h"

/* Steady clients wait long, but the queue grows no longer. */
TEST(clients_who_each_await_their_answer_are_no_overload) {
    overload o = {0};
    for (size_t length = 0; length < 64; length++)
        overload_note_arrival(&o, length, false, length * MILLISECOND);
    for (size_t turn = 0; turn < 1000; turn++) {
        overload_note_answer(&o);
        overload_note_arrival(&o, 63, false, 10 * SECOND);
        assert_false(overload_is_on(&o));
    }
}

TEST(a_queue_that_keeps_growing_is_one_until_it_has_emptied) {
    overload o = {0};
    for (size_t length = 1; length < 20; length++) {
        overload_note_arrival(&o, length, false, 2 * SECOND);
        overload_note_arrival(&o, length + 1, false, 2 * SECOND);
        overload_note_answer(&o);
    }
    assert_true(overload_is_on(&o));
    overload_note_arrival(&o, 0, false, 0);
    assert_false(overload_is_on(&o));
}

static bool is_on_when_losing(size_t one_in, uint64_t waited) {
    overload o = {0};
    for (size_t n = 1; n <= 10 * one_in; n++) {
        if (n % one_in == 0)
            overload_note_loss(&o, waited);
        else
            overload_note_answer(&o);
    }
    return overload_is_on(&o);
}

TEST(losses_count_if_they_are_many_and_have_waited) {
    assert_true(is_on_when_losing(4, SECOND));
    assert_false(is_on_when_losing(20, SECOND));
    assert_false(is_on_when_losing(2, MILLISECOND));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_who_each_await_their_answer_are_no_overload),
        cmocka_unit_test(a_queue_that_keeps_growing_is_one_until_it_has_emptied),
        cmocka_unit_test(losses_count_if_they_are_many_and_have_waited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
