/* How many threads a device takes. */
#include "common/check.h"
#include "runtime/device.h"
#include "runtime/processors.h"
#include "support/integer.h"
#include "surroundings.h"

#include <sched.h>
#include <string.h>

static void put(const char *name, const char *text) {
    Path folder;
    path_format(&folder, "%s", inside(name));
    *strrchr(folder.chars, '/') = '\0';
    assert_true(make_folders(folder.chars, 0700));
    assert_true(write_file(inside(name), text, strlen(text)));
}

static void mount_at(const char *root, const char *point, const char *kind) {
    Path text;
    path_format(&text, "24 1 0:22 / / rw - overlay overlay rw\n37 24 0:33 %s %s rw shared:9 - %s\n",
                root, inside(point), kind);
    put("self/mountinfo", text.chars);
}

static int quota(void) { return cgroup_processors(inside("self")); }

static void version_2_takes_the_tightest_parent(void **state) {
    (void)state;
    assert_int_equal(quota(), INT_MAX);
    mount_at("/", "groups", "cgroup2 cgroup2 rw");
    put("self/cgroup", "1:name=systemd:/other\n0::/pod/job\n");
    put("groups/pod/job/cpu.max", "max 100000\n");
    put("groups/other/cpu.max", "100000 100000\n");
    assert_int_equal(quota(), INT_MAX);
    put("groups/pod/job/cpu.max", "350000 100000\n");
    assert_int_equal(quota(), 4);
    put("groups/pod/cpu.max", "100000 50000\n");
    assert_int_equal(quota(), 2);
    put("self/cgroup", "0::/\n"); /* in a namespace */
    put("groups/cpu.max", "10000 100000\n");
    assert_int_equal(quota(), 1);
}

static void version_1_shows_the_container_at_the_mount_point(void **state) {
    (void)state;
    mount_at("/docker/a\\134x2db", "cpu\\040groups", "cgroup cgroup rw,cpu,cpuacct");
    put("self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/a\\x2db\n0::/\n");
    put("cpu groups/cpu.cfs_period_us", "100000\n");
    put("cpu groups/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(quota(), INT_MAX);
    put("cpu groups/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(quota(), 2);
    put("self/cgroup", "4:cpu,cpuacct:/docker/a\\x2dbc\n");
    assert_int_equal(quota(), INT_MAX);
}

static int threads_taken(int wanted) {
    jf_device *device = open_surrounded(BACKEND_CPU, (jf_device_options){.threads = wanted});
    int threads = device->options.threads;
    jf_device_close(device);
    return threads;
}

static void the_default_follows_the_affinity_mask(void **state) {
    (void)state;
    set_variable("JETFUSE_THREADS", NULL);
    cpu_set_t all, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    int narrowed = threads_taken(0);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    assert_int_equal(narrowed, 1);
    assert_int_equal(threads_taken(0), min_int(CPU_COUNT(&all), cgroup_processors("/proc/self")));
}

static void the_variable_gives_way_to_the_option(void **state) {
    (void)state;
    set_variable("JETFUSE_THREADS", "37");
    assert_int_equal(threads_taken(0), 37);
    assert_int_equal(threads_taken(5), 5);
    const char *const wrong[] = {"two", "-1", "2.5", "1025"};
    for (int i = 0; i < 4; i++) {
        jf_device *device;
        set_variable("JETFUSE_THREADS", wrong[i]);
        assert_fails(jf_device_open(&device, "cpu", NULL), JF_ERROR_ARGUMENT, "JETFUSE_THREADS");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        surrounded_test(version_2_takes_the_tightest_parent),
        surrounded_test(version_1_shows_the_container_at_the_mount_point),
        surrounded_test(the_default_follows_the_affinity_mask),
        surrounded_test(the_variable_gives_way_to_the_option),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
