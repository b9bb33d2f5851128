/* Lists as sequences: what loops run over, unpacking takes apart, and `*` spreads. */
#include "lang/builtins.h"

#include <inttypes.h>

static Item *new_elements(Reader *r, Position at, int64_t count) {
    charge_expansions(r, at, count);
    return reader_alloc(r, (size_t)count, sizeof(Item));
}

static Item list_of(Position at, const Item *elements, int64_t count) {
    return (Item){ITEM_LIST, at, .elements = elements, .count = (int)count};
}

static int64_t fixed_length(Reader *r, Item item, int axis, const char *role) {
    if (item.kind != ITEM_VALUE || jf_rank(r->g, item.value) == 0)
        item_refuse(r, item, role, "a list or an array");
    int64_t length = jf_length(r->g, item.value, axis);
    if (length < 0)
        reader_fail(r, JF_ERROR_SHAPE, item.at, "%s needs a fixed number of %s\n%s", role,
                    axis ? "columns" : "rows", axis ? "" : "for its columns, use columns(...)");
    return length;
}

Item item_elements(Reader *r, Item item, const char *role) {
    if (item.kind == ITEM_LIST)
        return item;
    int64_t count = fixed_length(r, item, 0, role);
    Item *rows = new_elements(r, item.at, count);
    for (int64_t i = 0; i < count; i++)
        rows[i] = item_built(r, item.at, jf_index(r->g, item.value, 0, i));
    return list_of(item.at, rows, count);
}

const Item *item_unpack(Reader *r, Item item, int count) {
    Item list = item_elements(r, item, "what is unpacked");
    if (list.count != count)
        reader_fail(r, JF_ERROR_SHAPE, item.at, "there are %d names for %d %s", count, list.count,
                    item.kind == ITEM_LIST ? "elements"
                                           : "rows\nfor its columns, use columns(...)");
    return list.elements;
}

bool is_term_by_term(const Call *reduction) {
    Item terms = reduction->arguments[0];
    return terms.kind == ITEM_LIST && terms.generated && terms.count &&
           reduction->arguments[1].kind == ITEM_NONE;
}

jf_value combine_terms(Reader *r, Binary combine, Item terms) {
    jf_value total = item_value(r, terms.elements[0]);
    for (int i = 1; i < terms.count; i++)
        total = combine(r->g, total, item_value(r, terms.elements[i]));
    return total;
}

static Item apply_columns(Reader *r, const Call *call) {
    Item x = item_built(r, call->arguments[0].at, argument_value(r, call, 0));
    int64_t count = fixed_length(r, x, -1, "what is split into columns");
    Item *columns = new_elements(r, call->at, count);
    for (int64_t i = 0; i < count; i++)
        columns[i] = item_built(r, call->at, jf_slice(r->g, x.value, -1, i, i + 1, 1));
    return list_of(call->at, columns, count);
}

static Item apply_range(Reader *r, const Call *call) {
    const Item *bounds = call->arguments;
    bool from_zero = bounds[1].kind == ITEM_NONE;
    int64_t start = from_zero ? 0 : item_integer(r, bounds[0], "a range's bound");
    int64_t stop = item_integer(r, bounds[!from_zero], "a range's bound");
    int64_t step = item_integer(r, bounds[2], "a range's step");
    if (step == 0)
        reader_fail(r, JF_ERROR_GRAPH, bounds[2].at, "a range's step cannot be 0");
    int64_t count = (stop - start + step - (step > 0 ? 1 : -1)) / step;
    count = count < 0 ? 0 : count;
    Item *numbers = new_elements(r, call->at, count);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (Item){ITEM_NUMBER, call->at, .number = (double)(start + i * step)};
    return list_of(call->at, numbers, count);
}

static Item apply_len(Reader *r, const Call *call) {
    Item x = call->arguments[0];
    if (x.kind == ITEM_LIST)
        return (Item){ITEM_NUMBER, call->at, .number = x.count};
    if (x.kind != ITEM_VALUE || jf_rank(r->g, x.value) == 0)
        item_refuse(r, x, "what has a length", "a list or an array");
    return item_sizes(r, call->at, x.value).elements[0];
}

static Item repeat_array(Reader *r, const Call *call) {
    jf_value x = argument_value(r, call, 0);
    bool flat = call->arguments[2].kind == ITEM_NONE;
    int axis = flat ? 0 : item_int(r, call->arguments[2], "an axis");
    x = jf_repeat(r->g, flat ? jf_reshape(r->g, x, "-1") : x, item_size(r, call->arguments[1]),
                  axis);
    return item_built(r, call->at, x);
}

/* Numbers, sizes and functions stay what they are, in a list. */
static Item apply_repeat(Reader *r, const Call *call) {
    Item list = item_as_list(call->arguments), times = call->arguments[1];
    bool is_array = times.kind == ITEM_SIZE || call->arguments[2].kind != ITEM_NONE;
    for (int i = 0; i < list.count; i++)
        is_array |= list.elements[i].kind == ITEM_VALUE || list.elements[i].kind == ITEM_LIST;
    if (is_array)
        return repeat_array(r, call);
    int64_t count = item_int(r, times, "the number of repeats");
    if (count < 0)
        reader_fail(r, JF_ERROR_GRAPH, times.at, "the number of repeats cannot be negative");
    Item *elements = new_elements(r, call->at, count * list.count);
    for (int64_t i = 0; i < count * list.count; i++)
        elements[i] = list.elements[i / count];
    return list_of(call->at, elements, count * list.count);
}

// clang-format off
const Callable LIST_BUILTINS[] = {
    {"columns", PARAMETERS("x"), apply_columns, "The list of the columns of x, each [N, 1]."},
    {"range", PARAMETERS("start", "stop=None", "step=1"), apply_range,
     "The list of whole numbers from start, or from 0, up to but not including stop."},
    {"len", PARAMETERS("x"), apply_len, "The length of a list, or the first size of an array."},
    {"repeat", PARAMETERS("x", "repeats", "axis=None"), apply_repeat,
     "Each element several times in a row: repeat(20, 3) is [20, 20, 20]."},
    {0},
};
// clang-format on
