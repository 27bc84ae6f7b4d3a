#include <sched.h>

#include "config/resources.h"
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

TEST(memory_is_limited_in_both_versions) {
    WRITE("m2/proc/self/cgroup", "0::/pod/app\n");
    WRITE("m2/sys/fs/cgroup/pod/memory.max", "1048576\n");
    WRITE("m2/sys/fs/cgroup/pod/app/memory.max", "max\n");
    assert_int_equal(memory_budget("m2"), 1048576);
    WRITE("m1/proc/self/cgroup", "4:memory:/\n");
    WRITE("m1/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(memory_budget("m1"), memory_budget("absent"));
    WRITE("m1/sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
    assert_int_equal(memory_budget("m1"), 4096);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_quota_the_affinity_mask_decides),
        cmocka_unit_test(a_quota_is_rounded_up),
        cmocka_unit_test(the_tightest_ancestor_binds),
        cmocka_unit_test(version_1_is_read_where_a_container_mounts_it),
        cmocka_unit_test(nonsense_is_no_limit),
        cmocka_unit_test(memory_is_limited_in_both_versions),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
