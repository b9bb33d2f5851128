/* No name of a user's alters a kernel, in CUDA or in C. The names tried are the keywords, the
 * compilers' usual macros, and every identifier in the device code and the emitters' texts. */
#include "common/backends.h"
#include "fuse/spy.h"
#include "runtime/files.h"

#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMES = 2000, MOST_RESULTS = 400 };

static const char foreign_names[] =
    "alignas alignof and and_eq asm auto bitand bitor catch char char16_t char32_t compl const_cast"
    " decltype delete dynamic_cast explicit export goto mutable namespace new noexcept not not_eq"
    " nullptr or or_eq protected public register signed static_assert switch this thread_local "
    "throw"
    " try typeid typename typeof union virtual wchar_t xor xor_eq _Bool _Atomic _Complex __global__"
    " linux unix NULL EOF NAN HUGE_VAL M_PI M_E FP_NAN I INT_MAX math_errhandling errno stdin "
    "assert"
    " main y0 y1 j0 gamma signgam isnan size_t dim3 warpSize gridDim blockDim cudaSuccess"
    " i0 i1 Arguments0 jetfuse_tile_0 jetfuse_map_0 the_rows_tile the_rows_2 v_int";

static char *names[MOST_NAMES];
static int name_count;

static void add_name(const char *start, size_t length) {
    for (int i = 0; i < name_count; i++)
        if (strlen(names[i]) == length && memcmp(names[i], start, length) == 0)
            return;
    assert_true(name_count < MOST_NAMES);
    names[name_count++] = strndup(start, length);
}

/* Those outside line comments and, if `only_quoted`, inside strings. */
static void add_identifiers(const char *at, bool only_quoted) {
    for (bool quoted = false; *at;) {
        size_t length = 0;
        while (isalnum((unsigned char)at[length]) || at[length] == '_')
            length++;
        if (length && !isdigit((unsigned char)*at) && (quoted || !only_quoted))
            add_name(at, length);
        quoted = *at != '\n' && quoted != (*at == '"');
        at += length                         ? length
              : at[0] == '/' && at[1] == '/' ? strcspn(at, "\n")
                                             : 1 + (size_t)(*at == '\\');
    }
}

static void add_files(const char *pattern, bool only_quoted) {
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        Bytes text;
        assert_true(read_file(found.gl_pathv[i], &text));
        add_identifiers(text.data, only_quoted);
        free(text.data);
    }
    globfree(&found);
}

static int collect_names(void **state) {
    (void)state;
    add_identifiers(foreign_names, false);
    add_files(SOURCE_DIR "/src/codegen/*/device/*", false);
    add_files(SOURCE_DIR "/src/ir/scalar_ops.h", false);
    add_files(SOURCE_DIR "/src/ir/ops.h", true);
    add_files(SOURCE_DIR "/src/codegen/*.c", true);
    add_files(SOURCE_DIR "/src/codegen/*/*.c", true);
    print_message("%d names\n", name_count);
    return 0;
}

/* A name can only hide what comes after it, so the functions and the region's ending come last. */
static jf_value use_names(jf_graph *g, jf_value x, int first, int end) {
    for (int i = first; i < end; i++)
        x = jf_add(g, x, jf_input_or(g, names[i], "", jf_const(g, (i % 7 - 3) / 64.0)));
    jf_value waves = jf_mul(g, jf_sin(g, x), jf_cos(g, x));
    return jf_add(g, jf_maximum(g, waves, jf_tanh(g, x)), jf_sqrt(g, jf_exp(g, x)));
}

static jf_graph *named_graph(RegionKind kind, int first, int end) {
    jf_graph *g = jf_graph_create();
    const char *shape = kind == REGION_TILE ? "10, 10" : "2, 10, 10";
    jf_value x = jf_param(g, "the_rows", shape, jf_glorot(g));
    if (kind >= REGION_MATMUL)
        x = jf_matmul(g, x, jf_param(g, "the_weights", shape, jf_glorot(g)));
    x = use_names(g, x, first, end);
    if (kind == REGION_TILE)
        x = jf_matmul(g, x, jf_find(g, "the_weights"));
    jf_output(g, "the_result",
              kind == REGION_REDUCE ? jf_reduce(g, JF_SUM, x, 1, (int[]){2}, false) : x);
    return g;
}

static size_t run_graph(jf_device *device, const jf_graph *g, double *results) {
    jf_program *program;
    jf_buffer *result;
    assert_ok(jf_compile(&program, device, g, NULL));
    assert_ok(jf_program_run(program));
    assert_ok(jf_program_buffer(program, "the_result", &result));
    size_t count = jf_buffer_count(result);
    assert_ok(jf_buffer_read(result, JF_F64, results, count));
    jf_program_destroy(program);
    return count;
}

static void any_name_is_safe(void **state) {
    enum { AT_ONCE = 450 }; /* few enough for one body */
    jf_device *interpreter = open_backend(BACKEND_INTERPRETER, NULL);
    assert_true(name_count > 500);
    for (int kind = REGION_MAP; kind <= REGION_TILE; kind++) {
        for (int first = 0; first < name_count; first += AT_ONCE) {
            double actual[MOST_RESULTS], expected[MOST_RESULTS];
            jf_graph *g = named_graph(kind, first, min_int(first + AT_ONCE, name_count));
            size_t count = run_graph(interpreter, g, expected);
            run_graph(*state, g, actual);
            jf_graph_destroy(g);
            assert_int_equal(spy.latest.kernels, 1);
            assert_int_equal(spy.latest.regions[kind], 1);
            for (size_t i = 0; i < count; i++)
                assert_close(actual[i] - expected[i], 0, 1e-4);
        }
    }
    jf_device_close(interpreter);
}

int main(void) {
    setenv("STANDIN_OPTIMIZE", "-O0", 0); /* these kernels are long and their arrays short */
    const struct CMUnitTest tests[] = {compiling_backend_tests(any_name_is_safe)};
    return cmocka_run_group_tests(tests, collect_names, NULL);
}
