/* The kernel cache, in memory and on disk, and all that can go wrong with its folder. */
#include "common/check.h"
#include "kernels.h"
#include "runtime/cuda/gpu.h"
#include "surroundings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const Axpy two_kernels = {.count = 100, .kernel_count = 2};

/* As a new process would. Gives the number of compiles. */
static int64_t run_afresh(TestBackend backend, const char *cache) {
    jf_device *device = open_surrounded(backend, (jf_device_options){.cache_dir = cache});
    assert_ok(axpy_check(device, two_kernels));
    int64_t compiles = jf_device_counter(device, JF_COMPILES);
    assert_int_equal(compiles + jf_device_counter(device, JF_CACHE_HITS), 2);
    if (is_gpu(&device->target))
        assert_int_equal(gpu_of(device)->nvrtc.loaded, compiles > 0);
    jf_device_close(device);
    return compiles;
}

static void sizes_share_a_kernel_in_memory(void **state) {
    (void)state;
    jf_device *device = open_surrounded(BACKEND_CPU, (jf_device_options){.cache_dir = ""});
    for (int count = 1; count <= 10; count++)
        assert_ok(axpy_check(device, (Axpy){.count = 100 * count}));
    assert_int_equal(jf_device_counter(device, JF_COMPILES), 1);
    assert_int_equal(jf_device_counter(device, JF_CACHE_HITS), 9);
    assert_int_equal(warning_count(), 0);
    jf_device_close(device);
}

static void a_later_process_loads_no_compiler(void **state) {
    (void)state;
    for (TestBackend backend = BACKEND_CPU; backend <= BACKEND_GPU; backend++) {
        assert_int_equal(run_afresh(backend, inside("made/on/demand")), 2);
        assert_int_equal(run_afresh(backend, inside("made/on/demand")), 0);
    }
    struct stat facts;
    assert_int_equal(stat(inside("made/on/demand"), &facts), 0);
    assert_int_equal(facts.st_mode & 0777, 0700);
}

static void the_key_covers_compiler_and_target(void **state) {
    (void)state;
    assert_int_equal(run_afresh(BACKEND_STANDIN, NULL), 2);
    set_variable("STANDIN_SM", "86");
    assert_int_equal(run_afresh(BACKEND_STANDIN, NULL), 2);

    script_compiler("exec cc \"$@\" $OTHER_PROCESSOR");
    assert_int_equal(run_afresh(BACKEND_CPU, NULL), 2);
    assert_int_equal(run_afresh(BACKEND_CPU, NULL), 0);
    set_variable("OTHER_PROCESSOR", "-D__NEW_INSTRUCTIONS__");
    assert_int_equal(run_afresh(BACKEND_CPU, NULL), 2);
    script_compiler("exec cc \"$@\" $OTHER_PROCESSOR # a patch release");
    assert_int_equal(run_afresh(BACKEND_CPU, NULL), 2);
}

static void damaged_entries_are_replaced(void **state) {
    (void)state;
    run_afresh(BACKEND_CPU, NULL);
    Path first = nth_file(inside("cache"), 0), second = nth_file(inside("cache"), 1);
    Bytes entry;
    assert_true(read_file(first.chars, &entry));
    const size_t places[] = {0, 20, 40, entry.size / 2, entry.size - 1};
    for (int i = 0; i < 5; i++) {
        assert_true(write_file(first.chars, entry.data, places[i]));
        assert_int_equal(run_afresh(BACKEND_CPU, NULL), 1);
        entry.data[places[i]] ^= 1;
        assert_true(write_file(first.chars, entry.data, entry.size));
        entry.data[places[i]] ^= 1;
        assert_int_equal(run_afresh(BACKEND_CPU, NULL), 1);
    }
    assert_true(write_file(second.chars, entry.data, entry.size)); /* whole, but another's */
    assert_int_equal(run_afresh(BACKEND_CPU, NULL), 1);
    assert_int_equal(unlink(first.chars) | mkfifo(first.chars, 0600), 0);
    assert_int_equal(chmod(second.chars, 0666), 0);
    assert_int_equal(run_afresh(BACKEND_CPU, NULL), 2);
    assert_int_equal(run_afresh(BACKEND_CPU, NULL), 0);
    assert_int_equal(warning_count(), 0);
    free(entry.data);
}

static void race(void *context) {
    (void)context;
    run_afresh(BACKEND_CPU, NULL);
    assert_int_equal(warning_count(), 0);
}

static void sixteen_processes_share_a_cold_key(void **state) {
    (void)state;
    pid_t children[16];
    for (int i = 0; i < 16; i++)
        children[i] = start_child(race, NULL);
    for (int i = 0; i < 16; i++)
        assert_child_succeeds(children[i]);
    assert_int_equal(count_files(inside("cache")), 2);
    assert_int_equal(run_afresh(BACKEND_CPU, NULL), 0);
}

static void a_deleted_folder_is_made_again(void **state) {
    (void)state;
    jf_device *device = open_surrounded(BACKEND_CPU, (jf_device_options){0});
    assert_ok(axpy_check(device, (Axpy){.count = 1}));
    remove_tree(inside("cache"));
    assert_ok(axpy_check(device, two_kernels));
    assert_int_equal(count_files(inside("cache")), 1);
    assert_int_equal(warning_count(), 0);
    jf_device_close(device);
}

static void assert_folder_unused(const char *folder, const char *cause) {
    int files = count_files(folder);
    assert_int_equal(run_afresh(BACKEND_CPU, folder), 2);
    assert_one_warning(cause);
    assert_int_equal(count_files(folder), files);
}

static void try_folders_as_a_user(void *context) {
    (void)context;
    enum { NOBODY = 65534 };
    bool root = geteuid() == 0;
    if (root)
        assert_int_equal(chown(inside("."), NOBODY, NOBODY) || setgid(NOBODY) || setuid(NOBODY), 0);
    if (root)
        assert_folder_unused(inside("cache"), "others own it");
    assert_int_equal(run_afresh(BACKEND_CPU, inside("own")), 2);
    assert_int_equal(chmod(inside("own"), 0770), 0);
    assert_folder_unused(inside("own"), "can write to it");
    assert_int_equal(chmod(inside("own"), 0500), 0);
    assert_int_equal(run_afresh(BACKEND_CPU, inside("own")), 0);
    assert_int_equal(chmod(inside("own"), 0700) | mkdir(inside("read-only"), 0500), 0);
    assert_folder_unused(inside("read-only"), "Permission denied");
    assert_folder_unused(inside("read-only/missing"), "Permission denied");
}

static void unsafe_and_unwritable_folders_are_left_alone(void **state) {
    (void)state;
    set_variable("PATH", "/usr/bin:/bin");
    set_variable("JETFUSE_CC", NULL);
    run_afresh(BACKEND_CPU, NULL);
    assert_int_equal(chmod(inside("cache"), 0755), 0);
    assert_child_succeeds(start_child(try_folders_as_a_user, NULL));
}

static void run_with_no_room(void *context) {
    (void)context;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}), 0);
    DiskCache cache;
    assert_ok(disk_cache_locate(&cache, &(jf_device_options){.cache_dir = inside("cache")}));
    assert_fails(disk_cache_write(&cache, (Hash128){0}, (Bytes){(char[200]){0}, 200}), JF_ERROR_IO,
                 "File too large");
    assert_int_equal(count_files(inside("cache")), 0);
}

static void a_limit_on_file_sizes_raises_no_signal(void **state) {
    (void)state;
    assert_child_succeeds(start_child(run_with_no_room, NULL));
}

static void the_folder_follows_the_environment(void **state) {
    (void)state;
    DiskCache cache;
    const char *const steps[][3] = {{"HOME", "/h", "/h/.cache/jetfuse"},
                                    {"XDG_CACHE_HOME", "relative", "/h/.cache/jetfuse"},
                                    {"XDG_CACHE_HOME", "/x", "/x/jetfuse"},
                                    {"JETFUSE_CACHE_DIR", "/j", "/j"}};
    set_variable("JETFUSE_CACHE_DIR", NULL);
    set_variable("XDG_CACHE_HOME", NULL);
    for (int i = 0; i < 4; i++) {
        set_variable(steps[i][0], steps[i][1]);
        assert_ok(disk_cache_locate(&cache, &(jf_device_options){0}));
        assert_string_equal(cache.folder.chars, steps[i][2]);
    }
}

static void clearing_removes_kernels_only(void **state) {
    (void)state;
    const jf_device_options options = {.cache_dir = inside("cache")};
    int64_t freed;
    assert_ok(jf_cache_clear(&options, &freed));
    assert_int_equal(freed, 0);
    run_afresh(BACKEND_CPU, NULL);
    assert_true(write_file(inside("cache/thesis.kernel"), "text", 4));
    char *info;
    assert_ok(jf_info(&options, &info));
    assert_non_null(strstr(info, "cache: 2 kernels"));
    jf_free(info);
    assert_ok(jf_cache_clear(&options, &freed));
    assert_true(freed > 0);
    assert_int_equal(count_files(inside("cache")), 1);
    assert_int_equal(access(inside("cache/thesis.kernel"), F_OK), 0);
}

static void kernels_are_dumped_on_request(void **state) {
    (void)state;
    run_afresh(BACKEND_GPU, NULL);
    set_variable("JETFUSE_DUMP_DIR", inside("dumps/new"));
    assert_int_equal(run_afresh(BACKEND_GPU, NULL), 0);
    Bytes source;
    Path path = nth_file(inside("dumps/new"), 1);
    assert_non_null(strstr(path.chars, "/axpy-"));
    assert_true(read_file(path.chars, &source));
    assert_non_null(strstr(source.data, "__global__ void axpy"));
    free(source.data);
    set_variable("JETFUSE_DUMP_DIR", path.chars);
    run_afresh(BACKEND_GPU, NULL);
    assert_one_warning("cannot write kernels");
}

/* Every source "compiles" to one real library, so that there is time for many. */
static Bytes stock_library;

static jf_status copy_stock_library(const jf_device *device, const char *name, const char *source,
                                    Bytes *binary) {
    (void)device, (void)name, (void)source;
    *binary = (Bytes){malloc(stock_library.size), stock_library.size};
    memcpy(binary->data, stock_library.data, binary->size);
    return JF_OK;
}

static int count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    int count = 0;
    for (char line[PATH_MAX]; fgets(line, sizeof line, maps);)
        count += strstr(line, "memfd:jetfuse") != NULL;
    fclose(maps);
    return count;
}

static void ten_thousand_kernels_leave_everything_bounded(void **state) {
    (void)state;
    enum { KERNELS = 10000, LIMIT = 1 << 20 };
    jf_device *device = open_surrounded(BACKEND_CPU, (jf_device_options){.cache_bytes = LIMIT});
    Backend backend = *device->backend;
    assert_ok(backend.identify_compiler(device, &(Hash128){0}));
    assert_ok(backend.compile(device, "kernel", "void kernel(void) {}", &stock_library));
    backend.compile = copy_stock_library;
    device->backend = &backend;
    int descriptors = count_files("/proc/self/fd"), mappings = 0;
    for (int i = 1; i <= KERNELS; i++) {
        char source[16];
        snprintf(source, sizeof source, "%d", i);
        Instance *instance;
        assert_ok(single_kernel_create(&instance, device,
                                       (Kernel){.source = source, .blocks = fixed(1)}));
        instance_destroy(instance);
        DiskUsage usage;
        if (i % 97 == 0) {
            assert_ok(disk_cache_trim(&device->kernels.disk, INT64_MAX, &usage));
            assert_in_range(usage.bytes, LIMIT / 2, LIMIT);
        }
        mappings = i == MAX_IDLE_KERNELS ? count_mappings() : mappings;
    }
    assert_int_equal(jf_device_counter(device, JF_COMPILES), KERNELS);
    assert_int_equal(count_files("/proc/self/fd"), descriptors);
    assert_true(mappings > 0 && count_mappings() == mappings);
    jf_device_close(device);
    assert_int_equal(count_mappings(), 0);
    free(stock_library.data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        surrounded_test(sizes_share_a_kernel_in_memory),
        surrounded_test(damaged_entries_are_replaced),
        surrounded_test(sixteen_processes_share_a_cold_key),
        surrounded_test(a_deleted_folder_is_made_again),
        surrounded_test(unsafe_and_unwritable_folders_are_left_alone),
        surrounded_test(a_limit_on_file_sizes_raises_no_signal),
        surrounded_test(the_folder_follows_the_environment),
        surrounded_test(ten_thousand_kernels_leave_everything_bounded),
        surrounded_test(clearing_removes_kernels_only),
        surrounded_test(a_later_process_loads_no_compiler),
        surrounded_test(the_key_covers_compiler_and_target),
        surrounded_test(kernels_are_dumped_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
