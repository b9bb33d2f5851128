/* Large texts work, and those beyond a limit are refused before they take time or memory. */
#include "lang/reading.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    FILE *file;
    char *chars;
    size_t length;
} Draft;

static int open_draft(void **state) {
    Draft *draft = *state = calloc(1, sizeof *draft);
    return draft && (draft->file = open_memstream(&draft->chars, &draft->length)) ? 0 : -1;
}

static int close_draft(void **state) {
    Draft *draft = *state;
    fclose(draft->file);
    free(draft->chars);
    free(draft);
    return 0;
}

/* Ends the text, and starts the next. */
static const char *finish(Draft *draft) {
    fputc('\0', draft->file);
    fflush(draft->file);
    rewind(draft->file);
    return draft->chars;
}

static void repeat(Draft *draft, const char *text, int count) {
    while (count--)
        fputs(text, draft->file);
}

static const char *nested(Draft *draft, const char *before, const char *after, int count) {
    fputs("input x = 1\ny = ", draft->file);
    repeat(draft, before, count);
    fputs("x", draft->file);
    repeat(draft, after, count);
    return finish(draft);
}

/* f0(a) is `first`, and each further function calls the one before it, by `format`. */
#define FUNCTIONS(draft, first, format, count)                                           \
    do {                                                                                 \
        fputs("input x = 1\ntwice(f, a) = f(f(a))\nf0(a) = " first "\n", (draft)->file); \
        for (int i = 0; i < (count); i++)                                                \
            fprintf((draft)->file, "f%2$d(a) = " format "\n", i, i + 1);                 \
        fprintf((draft)->file, "y = f%d(x)", count);                                     \
    } while (0)

static void long_lines_work(void **state) {
    assert_y(nested(*state, "", " + x", 99999), 100000);
    assert_y(nested(*state, "", ".T", 100000), 1);
}

static void long_files_work(void **state) {
    Draft *draft = *state;
    fputs("input v0 = 0\n", draft->file);
    for (int i = 0; i < 100000; i++)
        fprintf(draft->file, "v%d = v%d + 1\n", i + 1, i);
    fputs("y = v100000", draft->file);
    assert_y(finish(draft), 100000);
}

static void nesting_has_a_limit(void **state) {
    assert_y(nested(*state, "1 + 1 * abs(", ")", JF_MAX_NESTING - 1), JF_MAX_NESTING);
    assert_y(nested(*state, "(", ")", JF_MAX_NESTING), 1);
    assert_refused(nested(*state, "(", ")", JF_MAX_NESTING + 1), JF_ERROR_LIMIT, "more than 200");
    assert_refused(nested(*state, "(", ")", 100000), JF_ERROR_LIMIT, "more than 200");
    assert_refused(nested(*state, "[", "]", 100000), JF_ERROR_LIMIT, "more than 200");
    assert_refused(nested(*state, "-", "", 100000), JF_ERROR_LIMIT, "more than 200");
    assert_refused(nested(*state, "x**", "", 100000), JF_ERROR_LIMIT, "more than 200");
    assert_refused(nested(*state, "-[", "]", JF_MAX_RANK + 1), JF_ERROR_LIMIT, "more than 8 axes");
}

static void expansion_has_a_limit(void **state) {
    Draft *draft = *state;
    FUNCTIONS(draft, "a + 1", "f%1$d(f%1$d(a))", 15);
    assert_y(finish(draft), 1 + (1 << 15));
    FUNCTIONS(draft, "a + 1", "f%1$d(a) + f%1$d(a)", 60);
    assert_refused(finish(draft), JF_ERROR_LIMIT, "expand to more than 2000000");
    FUNCTIONS(draft, "a + 1", "f%1$d(a)", 250);
    assert_y(finish(draft), 2);
    FUNCTIONS(draft, "a + 1", "f%1$d(a)", 10000);
    assert_refused(finish(draft), JF_ERROR_LIMIT, "nest more than");
}

/* The body is wrong too, which expanding it even once would show. */
static void doubling_is_refused_before_it_starts(void **state) {
    Draft *draft = *state;
    FUNCTIONS(draft, "a @ a", "f%1$d(f%1$d(a))", 60);
    assert_refused(finish(draft), JF_ERROR_LIMIT, "expand to more than 2000000");
    FUNCTIONS(draft, "a @ a", "twice(f%1$d, a)", 60);
    assert_refused(finish(draft), JF_ERROR_LIMIT, "expand to more than 2000000");
}

/* What is passed by keyword is counted only as it expands. */
static void functions_as_arguments_count_too(void **state) {
    Draft *draft = *state;
    FUNCTIONS(draft, "a + 1", "twice(f%1$d, a)", 15);
    assert_y(finish(draft), 1 + (1 << 15));
    FUNCTIONS(draft, "a + 1", "twice(f=f%1$d, a=a)", 60);
    assert_refused(finish(draft), JF_ERROR_LIMIT, "expand to more than 2000000");
}

static void lists_cannot_explode(void **state) {
    Draft *draft = *state;
    fputs("v0 = 1\n", draft->file);
    for (int i = 0; i < JF_MAX_RANK; i++) {
        fprintf(draft->file, "v%d = [", i + 1);
        for (int copy = 0; copy < 100; copy++)
            fprintf(draft->file, "v%d, ", i);
        fputs("]\n", draft->file);
    }
    assert_refused(finish(draft), JF_ERROR_LIMIT, "expand to more than 2000000");
}

static void other_limits(void **state) {
    assert_refused(nested(*state, "a", "", JF_MAX_NAME_LENGTH), JF_ERROR_LIMIT, "longer than 255");
    assert_refused("input x[1, 1, 1, 1, 1, 1, 1, 1, 1]", JF_ERROR_LIMIT, "more than 8 axes");
    assert_refused("input x[1e30]", JF_ERROR_LIMIT, "too large for a size");
    assert_refused("net = mlp([1e9, 1e9], tanh)", JF_ERROR_LIMIT, "elements");
    assert_refused("input x[N, 1]\nf(u) = d(u, x, x, x)\ny = f(f(f(f(f(f(sin(x)))))))",
                   JF_ERROR_LIMIT, "beyond order 16");
    jf_graph *g;
    assert_fails(jf_graph_read(&g, "/dev/zero"), JF_ERROR_LIMIT, "at most 64 MiB");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_draft, close_draft)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(long_lines_work),
        TEST(long_files_work),
        TEST(nesting_has_a_limit),
        TEST(expansion_has_a_limit),
        TEST(doubling_is_refused_before_it_starts),
        TEST(functions_as_arguments_count_too),
        TEST(lists_cannot_explode),
        TEST(other_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
