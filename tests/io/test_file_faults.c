/* Writes that are killed or run out of room, and calls that fail one after another. */
#include "io/scratch.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The linker sends the library's calls of these functions here. The call that brings the countdown
 * to 0 fails. */
static int countdown;

static bool fails(int cause) {
    if (countdown == 0 || --countdown > 0)
        return false;
    errno = cause;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses) */
#define WRAP(type, name, parameters, arguments, cause, failure) \
    type __real_##name parameters;                              \
    type __wrap_##name parameters { return fails(cause) ? failure : __real_##name arguments; }

WRAP(void *, malloc, (size_t size), (size), ENOMEM, NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), ENOMEM, NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), ENOMEM, NULL)
WRAP(char *, strdup, (const char *text), (text), ENOMEM, NULL)
WRAP(locale_t, newlocale, (int mask, const char *name, locale_t base), (mask, name, base), ENOMEM,
     NULL)
WRAP(FILE *, fopen, (const char *path, const char *mode), (path, mode), EMFILE, NULL)
WRAP(int, fflush, (FILE * stream), (stream), ENOSPC, EOF)
WRAP(int, fsync, (int descriptor), (descriptor), EIO, -1)
WRAP(int, rename, (const char *from, const char *to), (from, to), EIO, -1)
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

static const char *const targets[][2] = {{"npy", "a.npy"}, {"npz", "a.npz"},    {"mat", "a.mat"},
                                         {"nii", "a.nii"}, {"nii", "a.nii.gz"}, {"csv", "a.csv"},
                                         {"png", "a.png"}, {"vtk", "a.vtu"},    {"vtk", "a.vtk"}};

static double numbers[1000];
static const jf_array array = {2, {500, 2}, numbers};

static jf_status write_vtk_sample(const char *path) {
    jf_arrays *fields;
    jf_status status = jf_arrays_create(&fields);
    if (status == JF_OK)
        status = jf_vtk_write(&(jf_array){1, {1000}, numbers}, fields, path);
    jf_arrays_destroy(fields);
    return status;
}

static jf_status write_sample(const char *path) {
    if (jf_is_vtk(path))
        return write_vtk_sample(path);
    if (!strstr(path, ".png"))
        return jf_array_write(&array, "x", path);
    jf_figure *figure = jf_figure_create(NULL, 0);
    jf_plot_points(figure, 4, NUMBERS(0, 1, 0, 1), NUMBERS(0, 0, 1, 1), numbers);
    jf_status status = jf_figure_write(figure, path);
    jf_figure_destroy(figure);
    return status;
}

static void for_each_target(void (*check)(const char *path)) {
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        numbers[i] = 1 / (double)(i + 3);
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
        if (has_format(targets[i][0]))
            check(targets[i][1]);
}

static void assert_untouched(const char *path) {
    assert_string_equal(file_content(path, NULL), "old");
    assert_int_equal(count_hidden_files(), 0);
}

static void fail_each_call(const char *path) {
    int failures = 0;
    for (bool reached = true; reached; countdown = 0) {
        put_text(path, "old");
        countdown = ++failures;
        jf_status status = write_sample(path);
        reached = countdown == 0;
        countdown = 0;
        if (status != JF_OK)
            assert_untouched(path);
        assert_true(reached || status == JF_OK);
    }
    assert_true(failures > 4);
    for (int call = 1; countdown == 0 && !strstr(path, ".png") && !jf_is_vtk(path); call++) {
        jf_array copy;
        countdown = call;
        jf_status status = jf_array_read(&copy, path);
        assert_int_equal(status == JF_OK, countdown > 0);
        if (status == JF_OK)
            assert_same_array(&copy, &array);
        jf_array_free(&copy);
    }
    countdown = 0;
}

static void each_failed_call_is_an_error_that_loses_nothing(void **state) {
    (void)state;
    for_each_target(fail_each_call);
}

/* Past this size, a write raises SIGXFSZ, or fails if that is ignored. */
static void limit_file_size(rlim_t size) {
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void run_out_of_room(const char *path) {
    size_t size;
    assert_ok(write_sample(path));
    file_content(path, &size);
    put_text(path, "old");
    const size_t rooms[] = {0, 100, 128, size / 2, size - 1};
    for (size_t i = 0; i < sizeof rooms / sizeof *rooms; i++) {
        limit_file_size(rooms[i]);
        jf_status status = write_sample(path);
        limit_file_size(RLIM_INFINITY);
        assert_fails(status, JF_ERROR_IO, "cannot write a.");
        assert_untouched(path);
    }
}

static void a_full_disk_leaves_the_old_file(void **state) {
    (void)state;
    signal(SIGXFSZ, SIG_IGN);
    for_each_target(run_out_of_room);
}

static void die(int signal_number) { (void)signal_number, raise(SIGKILL); }

static void be_killed_halfway(const char *path) {
    put_text(path, "old");
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, die);
        limit_file_size(1000);
        _exit((int)write_sample(path));
    }
    int ending;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_true(WIFSIGNALED(ending));
    assert_string_equal(file_content(path, NULL), "old");
    assert_ok(write_sample(path));
}

static void a_killed_writer_leaves_the_old_file(void **state) {
    (void)state;
    for_each_target(be_killed_halfway);
}

static void links_and_modes_survive(void **state) {
    (void)state;
    struct stat facts;
    put_text("real.npy", "old");
    assert_int_equal(chmod("real.npy", 0600) | symlink("real.npy", "link.npy"), 0);
    assert_ok(jf_check_writable("link.npy"));
    assert_untouched("real.npy");
    assert_ok(write_sample("link.npy"));
    assert_reads_as("real.npy", &array);
    assert_int_equal(stat("real.npy", &facts), 0);
    assert_int_equal(facts.st_mode & 0777, 0600);
}

static void bad_targets_are_found_early(void **state) {
    (void)state;
    assert_int_equal(mkdir("folder.npy", 0700) | mkfifo("pipe.npy", 0600), 0);
    assert_fails(jf_check_writable("folder.npy"), JF_ERROR_IO, "it is a folder");
    assert_fails(jf_check_writable("pipe.npy"), JF_ERROR_IO, "no regular file");
    assert_fails(jf_check_writable("absent/a.npy"), JF_ERROR_IO, "its folder does not exist");
    assert_fails(jf_check_writable("a.npx"), JF_ERROR_ARGUMENT, "extension");
    assert_fails(jf_array_write(&(jf_array){1, {2}}, "x", "a.npy"), JF_ERROR_ARGUMENT, "NULL");
    if (has_format("npz"))
        assert_fails(jf_array_write(&array, "../x", "a.npz"), JF_ERROR_ARGUMENT, "out of the arch");
    if (has_format("mat"))
        assert_fails(jf_array_write(&array, "a b", "a.mat"), JF_ERROR_ARGUMENT, "allows no name");
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
        if (!has_format(targets[i][0]))
            assert_fails(jf_check_writable(targets[i][1]), JF_ERROR_UNAVAILABLE, "-dev), which");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failed_call_is_an_error_that_loses_nothing),
        cmocka_unit_test(a_full_disk_leaves_the_old_file),
        cmocka_unit_test(links_and_modes_survive),
        cmocka_unit_test(bad_targets_are_found_early),
        cmocka_unit_test(a_killed_writer_leaves_the_old_file),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
