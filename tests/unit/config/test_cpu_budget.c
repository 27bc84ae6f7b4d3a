#include <sched.h>

#include "config/cpu_budget.h"
#include "scratch.h"

/* Takes the place of the C library's, so that the tests have 16 CPUs on any machine. */
int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *mask) {
    (void)pid;
    CPU_ZERO_S(size, mask);
    for (size_t cpu = 0; cpu < 32; cpu += 2)
        CPU_SET_S(cpu, size, mask);
    return 0;
}

TEST(without_a_quota_the_affinity_mask_decides) {
    assert_int_equal(cpu_budget("absent"), 16);
    WRITE("free/proc/self/cgroup", "0::/\n");
    WRITE("free/sys/fs/cgroup/cpu.max", "max 100000\n");
    assert_int_equal(cpu_budget("free"), 16);
    WRITE("free/sys/fs/cgroup/cpu.max", "6400000 100000\n");
    assert_int_equal(cpu_budget("free"), 16);
}

TEST(a_quota_is_rounded_up) {
    WRITE("v2/proc/self/cgroup", "0::/pod\n");
    WRITE("v2/sys/fs/cgroup/pod/cpu.max", "200000 100000\n");
    assert_int_equal(cpu_budget("v2"), 2);
    WRITE("v2/sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    assert_int_equal(cpu_budget("v2"), 3);
    WRITE("v2/sys/fs/cgroup/pod/cpu.max", "1000 100000\n");
    assert_int_equal(cpu_budget("v2"), 1);
}

TEST(the_tightest_ancestor_binds) {
    WRITE("nested/proc/self/cgroup", "0::/node/pod/container\n");
    WRITE("nested/sys/fs/cgroup/node/cpu.max", "800000 100000\n");
    WRITE("nested/sys/fs/cgroup/node/pod/cpu.max", "300000 100000\n");
    WRITE("nested/sys/fs/cgroup/node/pod/container/cpu.max", "max 100000\n");
    assert_int_equal(cpu_budget("nested"), 3);
}

TEST(version_1_is_read_where_a_container_mounts_it) {
    WRITE("v1/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
    WRITE("v1/sys/fs/cgroup/cpu/other/cpu.max", "100000 100000\n");
    WRITE("v1/sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
    WRITE("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(cpu_budget("v1"), 4);
    WRITE("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(cpu_budget("v1"), 16);
}

TEST(nonsense_is_no_limit) {
    WRITE("odd/proc/self/cgroup", "nonsense\n\n0::/\n");
    WRITE("odd/sys/fs/cgroup/cpu.max", "100000 0\n");
    assert_int_equal(cpu_budget("odd"), 16);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_quota_the_affinity_mask_decides),
        cmocka_unit_test(a_quota_is_rounded_up),
        cmocka_unit_test(the_tightest_ancestor_binds),
        cmocka_unit_test(version_1_is_read_where_a_container_mounts_it),
        cmocka_unit_test(nonsense_is_no_limit),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
