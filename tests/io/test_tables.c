/* Tables as people save them, and as the library writes them. */
#include "io/scratch.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define COUNT_OF(items) (sizeof(items) / sizeof *(items))

static void every_spelling_gives_the_same_numbers(void **state) {
    (void)state;
    static const char *const texts[] = {
        "0.5,-2\n1.25,300\n",
        "x,u\n0.5,-2\n1.25,300",
        "x;u\r\n0,5;-2\r\n1,25;300\r\n",
        "x;u\r0.5;-2\r1.25;300\r",
        "x\tu\n0,5\t-2\n1,25\t3,0E2\n",
        "0,5;-2,0\n1,25;300,0\n",
        "0,5 -2,0\n1,25 300,0\n",
        "   x     u\n  .5    -2.\n\t1.25\t+300\n",
        "x\t\tu\n0.5\t\t-2\n1.25\t\t300\n",
        "\xEF\xBB\xBFx, u\n0.5, \xE2\x88\x92"
        "2\n1.25,\xC2\xA0"
        "300\n",
        "\"x\",\"u\"\n\"0,5\",\"-2\"\n\"1,25\",\"300\"\n",
        "Run 3 of the pipe, at 20 degrees\n\nx,u\n0.5,-2\n\n , \n1.25,300\n,,\n",
        "Results of run 3\n0.5 -2\n1.25 300\n",
        "Exported,2024-01-02\nRows,2\n\nx,u\n0.5,-2\n1.25,300\n",
        "x,u\n(m),(\xB5m)\n0.5,-2\n1.25,300\n",
        "# made by a script\n# x u\n5.0D-01 -2.0d+00 # first\n% halfway\n1.25D+00 0.3+003\n",
        "x,u\nm,\n\uFF10\uFF0E\uFF15,-2\n1.25,300\n",
        "sep=|\nx|u\n0.5|-2\n1.25|300\n",
        "x,u,\n0.5,-2,\n1.25,300,\n",
        "```\nx    u\n---- ---\n0.5  -2\n1.25 300\n```\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        put_text("t.CSV", texts[i]);
        assert_reads_as("t.CSV", MATRIX(2, 2, 0.5, -2, 1.25, 300));
    }
}

static void utf16_in_either_order_with_or_without_a_mark(void **state) {
    (void)state;
    const uint16_t text[] = u"\uFEFF\u00B5\U0001D465\tu\r\n1\t\u22122\r\n";
    char bytes[sizeof text];
    for (size_t variant = 0; variant < 4; variant++) {
        for (size_t i = 0; i < sizeof text; i++)
            bytes[i] = (char)(text[i / 2] >> (i % 2 == variant % 2 ? 8 : 0));
        size_t skipped = variant < 2 ? 0 : 2;
        put_file("t.txt", bytes + skipped, sizeof text - 2 - skipped);
        assert_reads_as("t.txt:u,\u00B5\U0001D465", MATRIX(1, 2, -2, 1));
    }
}

static void stray_bytes_and_units_spoil_nothing(void **state) {
    (void)state;
    put_text("t.txt", "\uFEFF\xB5m,\u00B0C\n\u22121,2\n# \xE2\x88");
    assert_reads_as("t.txt:\u00B0C,\u00B5m", MATRIX(1, 2, 2, -1));
    const uint16_t half[] = {'x', 0xD83D, '\n', '1', '\n'};
    put_file("t.txt", half, sizeof half);
    assert_reads_as("t.txt:x\uFFFD", MATRIX(1, 1, 1));
    jf_array array;
    put_file("t.txt", half, sizeof half - 1);
    assert_fails(jf_array_read(&array, "t.txt"), JF_ERROR_SYNTAX, "cut short inside a character");
    const uint32_t widest[] = U"\uFEFF\u00B5,u\r\n1,2";
    put_file("t.txt", widest, sizeof widest - sizeof *widest);
    assert_reads_as("t.txt:u,\u00B5", MATRIX(1, 2, 2, 1));
}

static void one_column(void **state) {
    (void)state;
    static const char *const texts[] = {"1.5\n2\n", "x\n1,5\n2\n", "Title\nx (m)\n1,5\n2,0\n",
                                        "sep=;\n1,5\n2,0\n", "decimal=.\n1.500\n2\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        put_text("t.csv", texts[i]);
        assert_reads_as("t.csv", MATRIX(2, 1, 1.5, 2));
    }
    put_text("t.csv", "1,5\n2,0\n");
    assert_reads_as("t.csv", MATRIX(2, 2, 1, 5, 2, 0));
    put_text("t.csv", "nan\n-Inf\n");
    assert_reads_as("t.csv", MATRIX(2, 1, NAN, -INFINITY));
}

static void doubt_gives_the_line_and_the_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"x,u\n1,2\n3,\n", "t.csv:3: the cell in column 2 (u) is missing"},
        {"1\t\t3\n4\t5\t6\n", "t.csv:1: the cell in column 2 is missing"},
        {"1 2 3\n4 5\n", "t.csv:2: '4 5' has 2 of the table's 3 cells"},
        {"1,2\n3,4,5\n", "t.csv:2: 3 cells, but line 1 has 2"},
        {"x,u\n0,5,1,5\n", "t.csv:2: 4 cells, but the header on line 1 has 2"},
        {"x,u\nn/a,n/a\n1,2\n", "t.csv:2: 'n/a' in column 1 (x) is not a number"},
        {"x,u\n#DIV/0!,1\n1,2\n", "t.csv:2: '#DIV/0!' in column 1"},
        {"#N/A\n1\n", "t.csv:1: '#N/A' in column 1"},
        {"x\nabout 3\n1\n", "t.csv:2: 'about 3'"},
        {"(3)\n1\n", "t.csv:1: '(3)'"},
        {"about 3,1\n1,2\n", "t.csv:1: 'about 3,1' mixes text and numbers"},
        {"x,u,v\nlost,1\n1,2,3\n", "t.csv:2: 'lost,1' has 2 of"},
        {"1,2\nx,u\n3,4\n", "t.csv:2: 'x' in column 1"},
        {"n,u\na,1\nb,2\nTotal,3\n", "t.csv:4: 'Total,3' is a summary"},
        {"1,5;2\n3.500;4\n", "t.csv:1: '1,5' has a comma, but '3.500' on line 2 has a point"},
        {"x\n\"\"\n1\n", "t.csv:2: the cell in column 1 (x) is missing"},
        {"x,note\n1,\"a\nb\"\n?,c\n", "t.csv:4: '?'"},
        {"a;b\n1.234;2\n", "t.csv:2: the mark in '1.234' may part decimals or thousands"},
        {"a\tb\n1,234\t2\n", "t.csv:2: the mark in '1,234' may part decimals or thousands"},
        {"a\tb\n1 234\t2\n", "t.csv:2: '1 234' in column 1 (a) is not a number; remove any thous"},
        {"1,5\n2,05\n", "t.csv:2: '2,05' may be two numbers, or one with a decimal comma"},
        {"a\tb\n1\t(1 234)\n", "t.csv:2: '(1 234)' in column 2"},
        {"0 (1 2 3)\n1 (4 5\n", "t.csv:2: '1 (4 5' has 3 of"},
        {"VARIABLES = X U\nZONE I=2\nDATAPACKING=BLOCK\n1 2\n3 4\n", "t.csv:3: the zone holds one"},
        {"VARIABLES = \"X\"\n\"U\"\nZONE\n*** 1\n1 2\n", "t.csv:4: '***' in column 1 (X)"},
        {"1e999\n", "beyond the range"},
        {"0x10\n1\n", "t.csv:1: '0x10'"},
        {"x,u\n", "no rows of numbers"},
        {"", "the file is empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        jf_array array;
        put_text("t.csv", cases[i][0]);
        assert_fails(jf_array_read(&array, "t.csv"), JF_ERROR_SYNTAX, cases[i][1]);
    }
}

static void columns_by_name_or_number(void **state) {
    (void)state;
    jf_array array;
    put_text("t.csv", "when,X ,u (m/s),t,T,p,p,note\n2024-01-02 10:00,1,2,3,4,5,6,\"a, b\"\n"
                      "2024-01-03 10:00,7,8,9,10,11,12\n");
    assert_reads_as("t.csv:x", MATRIX(2, 1, 1, 7));
    assert_reads_as("t.csv:u (m/s)", MATRIX(2, 1, 2, 8));
    assert_reads_as("t.csv:T, u", MATRIX(2, 2, 4, 2, 10, 8));
    assert_reads_as("t.csv:6-7,2", MATRIX(2, 3, 5, 6, 1, 11, 12, 7));
    assert_fails(jf_array_read(&array, "t.csv"), JF_ERROR_SYNTAX, "column 1 (when) is not a num");
    assert_fails(jf_array_read(&array, "t.csv:p"), JF_ERROR_ARGUMENT, "several columns are named");
    assert_fails(jf_array_read(&array, "t.csv:q"), JF_ERROR_ARGUMENT, "columns are: when, X, u");
    assert_fails(jf_array_read(&array, "t.csv:0"), JF_ERROR_ARGUMENT, "count from 1 to 8");
    put_text("t.dat", "% Model: a.mph\n% x      u @ Re=100     v (m/s)\n1 2 3\n");
    assert_reads_as("t.dat:v,u", MATRIX(1, 2, 3, 2));
    put_text("t.dat", "x,u\nm,Pa\n1,2\n");
    assert_reads_as("t.dat:u", MATRIX(1, 1, 2));
    put_text("t.dat", "1 2\n");
    assert_fails(jf_array_read(&array, "t.dat:x"), JF_ERROR_ARGUMENT, "no header");
}

static void vectors_in_brackets_are_columns(void **state) {
    (void)state;
    static const char *const texts[] = {
        "0.1 (1 2 3) (4 5 6)\n",
        "# Probe 0 (0 0 0)\n#   Time\n   0.1   ( 1 2 3 )   (4 5 6e0)\r\n",
        "# Time\tforces(pressure viscous)\n0.1\t((1 2 3) (4 5 6))\n",
        "0.1\t(1 2)\t(3 4)\t5\t6\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        put_text("U", texts[i]);
        assert_reads_as("U", MATRIX(1, 7, 0.1, 1, 2, 3, 4, 5, 6));
    }
    put_text("U", "# Time \tU\tp\n0.1\t(1 2 3)\t4\n0.2\t(5 6 7)\t8\n");
    assert_reads_as("U:p,U", MATRIX(2, 4, 4, 1, 2, 3, 8, 5, 6, 7));
    assert_reads_as("U:3", MATRIX(2, 1, 2, 6));
    jf_arrays *arrays;
    const jf_array *velocity;
    assert_ok(jf_arrays_read(&arrays, "U"));
    assert_ok(jf_arrays_get(arrays, "U", &velocity));
    assert_same_array(velocity, MATRIX(2, 3, 1, 2, 3, 5, 6, 7));
    assert_string_equal(jf_arrays_name(arrays, 2), "p");
    jf_arrays_destroy(arrays);
}

static void words_may_stand_beside_vectors(void **state) {
    (void)state;
    put_text("U", "# Time\tfield\tmin\tposition\n0.1\tp\t-2\t(1 2 3)\n0.2\tmag(U)\t7\t(4 5 6)\n");
    assert_reads_as("U:position,min", MATRIX(2, 4, 1, 2, 3, -2, 4, 5, 6, 7));
    put_text("U", "Probe at (0 0 0)\n0.1 (1 2 3) (4 5 6)\n");
    assert_reads_as("U", MATRIX(1, 7, 0.1, 1, 2, 3, 4, 5, 6));
    put_text("U", "x\tnote\n1\tas before\n2\tmoved by (1 2 3)\n");
    assert_reads_as("U:x", MATRIX(2, 1, 1, 2));
    jf_array array;
    put_text("U", "about 0.1\t(1 2 3)\t(4 5 6)\n0.2\t(1 2 3)\t(4 5 6)\n");
    assert_fails(jf_array_read(&array, "U"), JF_ERROR_SYNTAX, "has 7 of the table's 8 cells");
}

static void tecplot_names_its_columns(void **state) {
    (void)state;
    static const char *const texts[] = {
        "VARIABLES = \"X\" \"Y\" \"U\"\nZONE I=2, F=POINT\n1 2 3\n4 5 6\n",
        "TITLE = \"a b c\"\nvariables=X,Y,U\nzone t=\"F=BLOCK\", i=2 j=1\n1, 2, 3\n4, 5, 6\n",
        "VARIABLES = \"X (m)\"\n\"Y, in m\"\n\"U\"\n# a b c\nZONE T=\"1\"\n STRANDID=0, "
        "SOLUTIONTIME=0\n"
        " I=2, J=1, K=1\n DATAPACKING=POINT\n DT=(SINGLE SINGLE SINGLE )\n 1 2 3\n 4 5 6\n",
        "VARIABLES = 'X', 'Y',\n U\nZONE\n1 2 3\nZONE T=\"next\"\n I=1\n4 5 6",
        "VARIABLES = X Y U\n\n1 2 3\n4 5 6\n",
        "Variables = 3\nX,Y,U\n1,2,3\n4,5,6\n",
        "VARIABLES = X Y U\nZONE N=1, E=1, F=FEPOINT\n1 2 3\n1 1 1\nZONE NODES=1\n4 5 6\n1 1 1 1\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        put_text("t.dat", texts[i]);
        assert_reads_as("t.dat", MATRIX(2, 3, 1, 2, 3, 4, 5, 6));
        assert_reads_as("t.dat:u,X", MATRIX(2, 2, 3, 1, 6, 4));
    }
}

static void columns_bind_to_inputs(void **state) {
    (void)state;
    jf_graph *g = jf_graph_create();
    jf_value t = jf_input_or(g, "t", "", jf_const(g, 100)),
             m = jf_input_or(g, "m", "", jf_const(g, 1));
    jf_output(
        g, "y",
        jf_add(g, jf_mul(g, jf_input(g, "x", "N, 1"), jf_input(g, "T", "N, 1")), jf_mul(g, m, t)));
    jf_device *device;
    jf_program *program;
    jf_array y;
    assert_ok(jf_device_open(&device, "interpreter", NULL));
    assert_ok(jf_compile(&program, device, g, NULL));
    put_text("t.csv", "label,X,T\nnone,m,K\na,2,3\nb,4,5\n");
    assert_ok(jf_program_set_file(program, "t.csv"));
    assert_ok(jf_program_run(program));
    assert_ok(jf_program_get_array(program, "y", &y));
    assert_same_array(&y, MATRIX(2, 1, 106, 120));
    jf_array_free(&y);
    jf_program_destroy(program);
    jf_device_close(device);
    jf_graph_destroy(g);
}

static void written_tables_are_exact_in_any_locale(void **state) {
    (void)state;
    if (!setlocale(LC_ALL, "de_DE.UTF-8"))
        print_message("no German locale here, so this runs in the C locale\n");
    jf_arrays *arrays;
    assert_ok(jf_arrays_create(&arrays));
    assert_ok(jf_arrays_add(arrays, "x", MATRIX(2, 2, 0.1, 1.0 / 3, NAN, -1e-300)));
    assert_ok(
        jf_arrays_add(arrays, "z", &(jf_array){1, {2}, NUMBERS(0.1F, 2, 3, 4), true, JF_F32}));
    assert_ok(jf_arrays_add(arrays, "loss", &(jf_array){0, {0}, NUMBERS(7)}));
    assert_ok(jf_arrays_write(arrays, "t.csv"));
    assert_string_equal(file_content("t.csv", NULL), "x_0,x_1,z_re,z_im,loss\n"
                                                     "0.1,0.3333333333333333,0.1,2,7\n"
                                                     "nan,-1e-300,3,4,7\n");
    assert_reads_as("t.csv:x_0,x_1", MATRIX(2, 2, 0.1, 1.0 / 3, NAN, -1e-300));
    setlocale(LC_ALL, "C");
    assert_ok(jf_arrays_add(arrays, "w", VECTOR(3, 1, 2, 3)));
    assert_fails(jf_arrays_write(arrays, "t.csv"), JF_ERROR_SHAPE, "x has 2 and w has 3");
    jf_arrays_destroy(arrays);
}

static void names_stay_text(void **state) {
    (void)state;
    static const char *const names[][2] = {
        {"=1+1", "\"'=1+1\""}, {"@SUM(A1)", "\"'@SUM(A1)\""}, {"-x", "\"'-x\""},
        {"12", "\"'12\""},     {"nan", "\"'nan\""},           {"#x", "\"'#x\""},
        {"a,b", "\"a,b\""},    {"a\"b", "\"a\"\"b\""},        {"sep=,", "\"'sep=,\""},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char expected[32];
        jf_arrays *arrays;
        const jf_array *array;
        snprintf(expected, sizeof expected, "%s\n5\n", names[i][1]);
        assert_ok(jf_array_write(VECTOR(1, 5), names[i][0], "t.csv"));
        assert_string_equal(file_content("t.csv", NULL), expected);
        assert_ok(jf_arrays_read(&arrays, "t.csv"));
        assert_ok(jf_arrays_get(arrays, names[i][0], &array));
        assert_same_array(array, MATRIX(1, 1, 5));
        jf_arrays_destroy(arrays);
    }
    assert_fails(jf_array_write(VECTOR(1, 5), "a\n1", "t.csv"), JF_ERROR_ARGUMENT, "control");
    assert_fails(jf_array_write(VECTOR(1, 5), "a;=1", "t.csv"), JF_ERROR_ARGUMENT, "semicolon");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_numbers),
        cmocka_unit_test(utf16_in_either_order_with_or_without_a_mark),
        cmocka_unit_test(stray_bytes_and_units_spoil_nothing),
        cmocka_unit_test(one_column),
        cmocka_unit_test(doubt_gives_the_line_and_the_cause),
        cmocka_unit_test(columns_by_name_or_number),
        cmocka_unit_test(vectors_in_brackets_are_columns),
        cmocka_unit_test(words_may_stand_beside_vectors),
        cmocka_unit_test(tecplot_names_its_columns),
        cmocka_unit_test(columns_bind_to_inputs),
        cmocka_unit_test(written_tables_are_exact_in_any_locale),
        cmocka_unit_test(names_stay_text),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
