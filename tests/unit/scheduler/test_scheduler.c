#include "server/event/loop.h"
#include "server/scheduler/scheduler.h"
#include "unit.h"

static bool is_woken, is_dispatched;

static void dispatch(scheduler *s) {
    (void)s;
    is_dispatched = true;
}

static bool wake_once(void *s) {
    if (!is_woken) scheduler_wake(s);
    is_woken = true;
    return is_dispatched;
}

/* As the commands do that feed a model from loop_run_until(). */
TEST(a_wake_just_before_the_loop_sleeps_needs_no_other_event) {
    scheduler s = {.dispatch = dispatch};
    loop_open();
    scheduler_open(&s);
    uint64_t began_at = clock_now(), limit = 20 * SECOND;
    assert_true(loop_run_until(wake_once, &s, 2 * limit));
    assert_true(clock_now() - began_at < limit);
    scheduler_close(&s);
    loop_close();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wake_just_before_the_loop_sleeps_needs_no_other_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
