#include "common/check.h"

#include "support/convert.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/integer.h"
#include "support/options.h"
#include "support/table.h"
#include "support/text.h"

#include <math.h>
#include <stdlib.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

/* Defines a test whose body has an `arena`. */
#define ARENA_TEST(name)                                    \
    static void name##_body(Arena *arena);                  \
    static void name(void **state) {                        \
        (void)state;                                        \
        InArena test = {.body = name##_body};               \
        assert_ok(arena_try(&test.arena, run_body, &test)); \
        arena_free(&test.arena);                            \
    }                                                       \
    static void name##_body(Arena *arena)

typedef struct {
    Arena arena;
    void (*body)(Arena *arena);
} InArena;

static jf_status run_body(void *context) {
    InArena *test = context;
    test->body(&test->arena);
    return JF_OK;
}

ARENA_TEST(memory_is_zeroed_aligned_and_apart) {
    for (size_t size = 1; size < 200000; size = 2 * size + 1) {
        unsigned char *bytes = arena_alloc(arena, size, 1);
        assert_int_equal((uintptr_t)bytes % 16, 0);
        for (size_t i = 0; i < size; i++)
            assert_int_equal(bytes[i]++, 0);
#ifdef __SANITIZE_ADDRESS__
        assert_true(__asan_address_is_poisoned(bytes - 1));
        assert_true(__asan_address_is_poisoned(bytes + size));
#endif
    }
}

static jf_status allocate_too_much(void *arena) {
    arena_alloc(arena, SIZE_MAX / 2, 4);
    return JF_OK;
}

ARENA_TEST(a_failure_leaves_only_the_innermost_try) {
    assert_fails(arena_try(arena, allocate_too_much, arena), JF_ERROR_MEMORY, "out of memory");
    assert_string_equal(arena_printf(arena, "%s %d", "still", 1), "still 1");
}

ARENA_TEST(lists_keep_their_items_as_they_grow) {
    LIST(int) list = {0};
    for (int i = 0; i < 1000; i++)
        assert_int_equal(PUSH(arena, list, 3 * i), i);
    int sum = 0;
    FOR_EACH (item, list)
        sum += *item;
    assert_int_equal(sum, 3 * 999 * 1000 / 2);
}

ARENA_TEST(tables_find_replace_and_miss) {
    Table table = {0};
    assert_int_equal(table_get(&table, "a", 1), TABLE_MISSING);
    for (int key = 0; key < 5000; key++)
        table_set(arena, &table, &key, sizeof key, 2 * key);
    table_set(arena, &table, "", 0, 1);
    table_set(arena, &table, "", 0, 7);
    for (int key = 0; key < 6000; key++)
        assert_int_equal(table_get(&table, &key, sizeof key), key < 5000 ? 2 * key : TABLE_MISSING);
    assert_int_equal(table_get(&table, "", 0), 7);
    assert_int_equal(table.count, 5001);
}

ARENA_TEST(lines_indent_between_braces) {
    Text text = {.arena = arena};
    assert_string_equal(text_chars(&text), "");
    text_line(&text, "if (%s) {", "a");
    text_line(&text, "b();");
    text_line(&text, "} else {");
    text_line(&text, "c();");
    text_line(&text, "}");
    assert_string_equal(text_chars(&text), "if (a) {\n    b();\n} else {\n    c();\n}\n");
}

static void numbers_are_short_and_read_back(void **state) {
    (void)state;
    assert_string_equal(number_text(0.1, JF_F32).chars, "0.1");
    assert_string_equal(number_text(M_PI, JF_F32).chars, "3.1415927");
    assert_string_equal(number_text(M_PI, JF_F64).chars, "3.141592653589793");
    assert_string_equal(number_text(-0.0, JF_F64).chars, "-0");
    assert_string_equal(number_text(-1e300, JF_F32).chars, "-inf");
    assert_string_equal(number_text(NAN, JF_F64).chars, "nan");
    for (int exponent = -1074; exponent < 1023; exponent += 7) {
        double number = ldexp(M_SQRT2, exponent);
        assert_true(strtod(number_text(number, JF_F64).chars, NULL) == number);
    }
}

static uint16_t to_half(double number) {
    uint16_t half;
    convert_elements(&half, JF_F16, &number, JF_F64, 1);
    return half;
}

static void halves_round_to_nearest_even(void **state) {
    (void)state;
    for (uint16_t half = 0; half < 0x7bff; half++) {
        double pair[2];
        convert_elements(pair, JF_F64, (uint16_t[]){half, half + 1}, JF_F16, 2);
        double tie = (pair[0] + pair[1]) / 2;
        assert_int_equal(to_half(-pair[0]), half | 0x8000);
        assert_int_equal(to_half(nextafter(tie, 0)), half);
        assert_int_equal(to_half(tie), half + half % 2);
    }
    assert_int_equal(to_half(1), 0x3c00);
    assert_int_equal(to_half(65519), 0x7bff);
    assert_int_equal(to_half(65520), 0x7c00);
    assert_int_equal(to_half(NAN), 0x7e00);
}

static void a_chained_hash_knows_where_parts_end(void **state) {
    (void)state;
    Hash128 start = {0};
    Hash128 one = hash128_chain(hash128_chain(start, "ab", 2), "c", 1);
    Hash128 other = hash128_chain(hash128_chain(start, "a", 1), "bc", 2);
    assert_true(one.low != other.low && one.high != other.high);
    assert_true(saturating_mul(INT64_MAX / 2, 3) == INT64_MAX);
}

/* One option struct in three releases. The library is of the second. */
typedef struct {
    size_t struct_size, old;
} First;
typedef struct {
    size_t struct_size, old, added;
} Second;
typedef struct {
    size_t struct_size, old, added, future;
} Third;

/* Volatile, to hide the struct from the compiler as a library's boundary does. */
static jf_status read_second(Second *ours, const void *volatile theirs) {
    return read_options(ours, sizeof *ours, sizeof(First), theirs, "options");
}

static jf_status call_as_first(Second *ours, const First *theirs) {
    JF_FILL_SIZE(First, theirs)
    return read_second(ours, theirs);
}

static jf_status call_as_second(Second *ours, const Second *theirs) {
    JF_FILL_SIZE(Second, theirs)
    return read_second(ours, theirs);
}

static void option_structs_may_come_from_other_releases(void **state) {
    (void)state;
    Second ours;
    for (size_t size = 0; size <= sizeof(First); size += sizeof(First)) {
        assert_ok(read_second(&ours, &(Second){size, 5, 6}));
        assert_true(ours.old == 5 && ours.added == 0);
    }
    assert_ok(call_as_second(&ours, &(Second){.added = 6}));
    assert_int_equal(ours.added, 6);
    assert_ok(read_second(&ours, &(Third){sizeof(Third), 5, 7}));
    assert_int_equal(ours.added, 7);
    assert_fails(read_second(&ours, &(Third){sizeof(Third), .future = 1}), JF_ERROR_ARGUMENT,
                 "does not know");
    assert_fails(read_second(&ours, &(Second){3}), JF_ERROR_ARGUMENT, "struct_size");
}

static void a_returned_struct_goes_back_whole_or_is_refused(void **state) {
    (void)state;
    Second ours, returned = {.old = 5}, defaults = {0};
    returned.struct_size = returned_size(&returned, &defaults, sizeof(Second), sizeof(First));
    assert_ok(read_second(&ours, &(First){returned.struct_size, returned.old}));
    assert_int_equal(ours.old, 5);

    returned.added = 6;
    returned.struct_size = returned_size(&returned, &defaults, sizeof(Second), sizeof(First));
    assert_ok(call_as_second(&ours, &returned));
    assert_int_equal(ours.added, 6);
    First truncated = {returned.struct_size, returned.old};
    assert_fails(read_second(&ours, &truncated), JF_ERROR_ARGUMENT, "rebuild");
    assert_fails(call_as_first(&ours, &truncated), JF_ERROR_ARGUMENT, "rebuild");
}

static void an_error_may_quote_the_last(void **state) {
    (void)state;
    jf_set_error(JF_ERROR_IO, "inner");
    assert_fails(jf_set_error(JF_ERROR_IO, "outer: %s", jf_last_error()), JF_ERROR_IO,
                 "outer: inner");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_zeroed_aligned_and_apart),
        cmocka_unit_test(a_failure_leaves_only_the_innermost_try),
        cmocka_unit_test(lists_keep_their_items_as_they_grow),
        cmocka_unit_test(tables_find_replace_and_miss),
        cmocka_unit_test(lines_indent_between_braces),
        cmocka_unit_test(numbers_are_short_and_read_back),
        cmocka_unit_test(halves_round_to_nearest_even),
        cmocka_unit_test(a_chained_hash_knows_where_parts_end),
        cmocka_unit_test(option_structs_may_come_from_other_releases),
        cmocka_unit_test(a_returned_struct_goes_back_whole_or_is_refused),
        cmocka_unit_test(an_error_may_quote_the_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
