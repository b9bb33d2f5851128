#include "lang/item.h"

#include <jetfuse/arrays.h>

#include <inttypes.h>
#include <limits.h>
#include <math.h>

Item item_built(Reader *r, Position at, jf_value value) {
    reader_check(r, at);
    Item item = {ITEM_NUMBER, at};
    return jf_is_number(r->g, value, &item.number) ? item : (Item){ITEM_VALUE, at, .value = value};
}

void item_refuse(Reader *r, Item item, const char *role, const char *wanted) {
    static const char *const kinds[] = {
        [ITEM_NONE] = "None",           [ITEM_NUMBER] = "a number", [ITEM_VALUE] = "an array",
        [ITEM_LIST] = "a list",         [ITEM_SIZE] = "a size",     [ITEM_BATCH] = "a batch",
        [ITEM_CALLABLE] = "a function", [ITEM_TEXT] = "a text"};
    bool scalar = item.kind == ITEM_VALUE && jf_rank(r->g, item.value) == 0;
    const char *hint =
        item.kind == ITEM_CALLABLE ? reader_printf(r, "call it: %s(...)", item.callable->name)
        : item.kind == ITEM_SIZE ? "the data decides a named size; N = 100 would make it a constant"
        : item.kind == ITEM_BATCH ? "declare it first: draw NAME[ROWS, ...] = batch(...)"
        : item.kind == ITEM_VALUE && item.from_lists ? LIST_ARITHMETIC_HINT
                                                     : "";
    reader_fail(r, JF_ERROR_GRAPH, item.at, "%s must be %s, not %s\n%s", role, wanted,
                scalar ? "a value that is known only at run time" : kinds[item.kind], hint);
}

void check_expansion(Reader *r, Position at, int64_t more) {
    if (r->expansion + more > JF_MAX_EXPANSION)
        reader_fail(r, JF_ERROR_LIMIT, at,
                    "functions, loops and lists expand to more than %d operands and operations",
                    JF_MAX_EXPANSION);
}

void charge_expansions(Reader *r, Position at, int64_t count) {
    check_expansion(r, at, count);
    r->expansion += (int)count;
}

void charge_expansion(Reader *r, Position at) { charge_expansions(r, at, 1); }

Item item_sizes(Reader *r, Position at, jf_value x) {
    int rank = jf_rank(r->g, x);
    Item *sizes = reader_alloc(r, (size_t)rank, sizeof *sizes);
    for (int axis = 0; axis < rank; axis++) {
        int64_t length = jf_length(r->g, x, axis);
        sizes[axis] = length < 0 ? (Item){ITEM_SIZE, at, jf_size(r->g, x, axis)}
                                 : (Item){ITEM_NUMBER, at, .number = (double)length};
    }
    reader_check(r, at);
    return (Item){ITEM_LIST, at, .elements = sizes, .count = rank};
}

jf_value insert_unit_axis(Reader *r, Position at, jf_value x, int axis) {
    Item old = item_sizes(r, at, x), sizes[JF_MAX_RANK + 1];
    for (int i = 0; i <= old.count; i++)
        sizes[i] = i == axis ? (Item){ITEM_NUMBER, at, .number = 1} : old.elements[i - (i > axis)];
    Item shape = {ITEM_LIST, at, .elements = sizes, .count = old.count + 1};
    return jf_reshape(r->g, x, item_shape(r, shape));
}

/* The number of elements if the list is a rectangular array of numbers, else -1. Writes them to
 * `numbers` unless that is NULL. */
// NOLINTNEXTLINE(misc-no-recursion): at most JF_MAX_RANK deep
static int64_t flatten(Reader *r, Item item, int rank, const int64_t *shape, double *numbers) {
    if (numbers && item.kind == ITEM_NUMBER)
        *numbers = item.number;
    if (!numbers)
        charge_expansion(r, item.at);
    if (rank == 0)
        return item.kind == ITEM_NUMBER ? 1 : -1;
    if (item.kind != ITEM_LIST || item.count != *shape)
        return -1;
    int64_t total = 0;
    for (int i = 0; i < item.count; i++) {
        int64_t count =
            flatten(r, item.elements[i], rank - 1, shape + 1, numbers ? numbers + total : NULL);
        if (count < 0)
            return -1;
        total += count;
    }
    return total;
}

static jf_value value_at_depth(Reader *r, Item item, int depth);

// NOLINTNEXTLINE(misc-no-recursion): at most JF_MAX_RANK deep
static jf_value stack(Reader *r, Item list, int depth) {
    jf_value *rows = reader_alloc(r, (size_t)list.count, sizeof *rows);
    for (int i = 0; i < list.count; i++) {
        Item element = list.elements[i];
        charge_expansion(r, element.at);
        rows[i] = insert_unit_axis(r, element.at, value_at_depth(r, element, depth + 1), 0);
        reader_check(r, element.at);
    }
    jf_value stacked = jf_concat(r->g, list.count, rows, 0);
    if (jf_graph_status(r->g) == JF_ERROR_SHAPE)
        reader_fail(r, JF_ERROR_SHAPE, list.at, "the elements of this list differ in shape");
    return stacked;
}

jf_value item_constant_array(Reader *r, Item list) {
    int64_t shape[JF_MAX_RANK];
    int rank = 0;
    for (const Item *first = &list; first && first->kind == ITEM_LIST && rank < JF_MAX_RANK;) {
        shape[rank++] = first->count;
        first = first->count ? first->elements : NULL;
    }
    int64_t count = flatten(r, list, rank, shape, NULL);
    if (count < 0)
        return (jf_value){0};
    double *numbers = reader_alloc(r, (size_t)count, sizeof *numbers);
    flatten(r, list, rank, shape, numbers);
    jf_value array = jf_const_array(r->g, rank, shape, numbers);
    reader_check(r, list.at);
    return array;
}

// NOLINTNEXTLINE(misc-no-recursion): at most JF_MAX_RANK deep
static jf_value value_at_depth(Reader *r, Item item, int depth) {
    if (item.kind == ITEM_SIZE)
        return item.value.node ? item.value : jf_size_value(r->g, item.size);
    if (item.kind != ITEM_VALUE && item.kind != ITEM_NUMBER && item.kind != ITEM_LIST)
        item_refuse(r, item, "this", "a number or an array");
    if (item.value.node)
        return item.value;
    if (item.kind == ITEM_LIST && depth == JF_MAX_RANK)
        reader_fail(r, JF_ERROR_LIMIT, item.at, "an array has more than %d axes", JF_MAX_RANK);
    jf_value value =
        item.kind == ITEM_NUMBER ? jf_const(r->g, item.number) : item_constant_array(r, item);
    if (!value.node && item.kind == ITEM_LIST)
        value = stack(r, item, depth);
    reader_check(r, item.at);
    return value;
}

jf_value item_value(Reader *r, Item item) { return value_at_depth(r, item, 0); }

// NOLINTNEXTLINE(misc-no-recursion): only into a list's numbers
jf_value item_as_integer(Reader *r, Item item) {
    if (item.kind == ITEM_NUMBER && item.exact)
        return jf_const_int(r->g, item.exact);
    bool has_long = false;
    for (int i = 0; item.kind == ITEM_LIST && i < item.count; i++)
        has_long |= item.elements[i].kind == ITEM_NUMBER && item.elements[i].exact;
    if (!has_long)
        return item_value(r, item);
    jf_value *parts = reader_alloc(r, (size_t)item.count, sizeof *parts);
    for (int i = 0; i < item.count; i++) {
        item_number(r, item.elements[i], "an element beside a long integer");
        parts[i] = jf_reshape(r->g, item_as_integer(r, item.elements[i]), "1");
    }
    return jf_concat(r->g, item.count, parts, 0);
}

double item_number(Reader *r, Item item, const char *role) {
    if (item.kind != ITEM_NUMBER)
        item_refuse(r, item, role, "a constant number");
    return item.number;
}

static double whole_number(Reader *r, Item item, const char *role, double largest) {
    double number = item_number(r, item, role);
    if (number != floor(number))
        reader_fail(r, JF_ERROR_GRAPH, item.at, "%s must be a whole number", role);
    if (fabs(number) > largest)
        reader_fail(r, JF_ERROR_LIMIT, item.at, "this is too large for %s", role);
    return number;
}

int64_t item_integer(Reader *r, Item item, const char *role) {
    return (int64_t)whole_number(r, item, role, 0x1p53);
}

int item_int(Reader *r, Item item, const char *role) {
    return (int)whole_number(r, item, role, INT_MAX);
}

bool item_flag(Reader *r, Item item, const char *role) {
    if (item.kind != ITEM_NONE && item.kind != ITEM_NUMBER)
        item_refuse(r, item, role, "True or False");
    return item.kind == ITEM_NUMBER && item.number != 0;
}

Item item_as_list(const Item *item) {
    return item->kind == ITEM_LIST ? *item
                                   : (Item){ITEM_LIST, item->at, .elements = item, .count = 1};
}

const char *item_size(Reader *r, Item item) {
    if (!item.size && item.kind == ITEM_VALUE && jf_rank(r->g, item.value) == 0)
        reader_fail(r, JF_ERROR_GRAPH, item.at,
                    "a size must be a constant number, not a value that is known only at run time\n"
                    "sizes and whole numbers make a size with + - * and //");
    return item.size ? item.size : reader_printf(r, "%" PRId64, item_integer(r, item, "a size"));
}

const char *item_shape(Reader *r, Item item) {
    Item sizes = item_as_list(&item);
    if (sizes.count > JF_MAX_RANK)
        reader_fail(r, JF_ERROR_LIMIT, item.at, "a shape has more than %d axes", JF_MAX_RANK);
    const char *shape = "";
    for (int i = 0; i < sizes.count; i++)
        shape = reader_printf(r, "%s%s%s", shape, i ? ", " : "", item_size(r, sizes.elements[i]));
    return shape;
}
