/* x[...], as in NumPy: numbers, ranges, None, the ellipsis, and arrays of indices. */
#include "lang/syntax.h"

#include <jetfuse/arrays.h>

static bool takes_axis(const Index *index) {
    return index->syntax->kind == SYNTAX_RANGE || index->items[0].kind != ITEM_NONE;
}

/* How many axes the indices leave for an ellipsis. */
static int spare_axes(Reader *r, int rank, const Index *indices, int count) {
    int spare = rank, ellipses = 0;
    for (const Index *index = indices; index < indices + count; index++) {
        spare -= takes_axis(index);
        ellipses += index->syntax->kind == SYNTAX_ELLIPSIS;
        if (spare < 0)
            reader_fail(r, JF_ERROR_SHAPE, index->syntax->at,
                        "too many indices for an array with %d %s", rank,
                        rank == 1 ? "axis" : "axes");
        if (ellipses > 1)
            reader_fail(r, JF_ERROR_SYNTAX, index->syntax->at, "a subscript has one ... at most");
    }
    return spare;
}

static int64_t bound_of(Reader *r, Item item) {
    return item.kind == ITEM_NONE ? JF_OPEN : item_integer(r, item, "a slice's bound");
}

static jf_value take_range(Reader *r, jf_value x, int axis, const Index *range) {
    int64_t start = bound_of(r, range->items[0]), stop = bound_of(r, range->items[1]);
    return jf_slice(r->g, x, axis, start, stop, bound_of(r, range->items[2]));
}

static bool is_gather(const Index *index) {
    ItemKind kind = index->items[0].kind;
    return index->syntax->kind != SYNTAX_RANGE &&
           (kind == ITEM_VALUE || kind == ITEM_LIST || kind == ITEM_SIZE);
}

static bool picks(const Index *index) {
    return index->syntax->kind != SYNTAX_RANGE && takes_axis(index);
}

/* Counts the arrays. Apart from one another or from a number, NumPy would move their axes. */
static int count_gathers(Reader *r, const Index *indices, int count) {
    int gathers = 0, runs = 0;
    for (const Index *index = indices; index < indices + count; index++) {
        gathers += is_gather(index);
        runs += picks(index) && (index == indices || !picks(index - 1));
        if (gathers && runs > 1)
            reader_fail(r, JF_ERROR_GRAPH, index->syntax->at,
                        "arrays of indices, and any numbers among them, must be neighbours\n"
                        "take two subscripts, as in a[i][:, :, 0], or transpose first");
    }
    return gathers;
}

/* Takes all the indices from `*index` on that pick, and leaves that at the last of them. */
static jf_value gather_together(Reader *r, jf_value x, int *axis, const Index **index,
                                const Index *end) {
    jf_value indices[JF_MAX_RANK];
    int count = 0, others = jf_rank(r->g, x);
    for (; *index + count < end && picks(*index + count); count++, others--)
        indices[count] = item_value(r, (*index)[count].items[0]);
    x = jf_pick(r->g, x, count, indices, *axis);
    *axis += jf_rank(r->g, x) - others;
    *index += count - 1;
    return x;
}

static jf_value gather(Reader *r, jf_value x, int *axis, Item item) {
    jf_value indices = item_value(r, item);
    x = jf_take(r->g, x, indices, *axis);
    *axis += jf_rank(r->g, indices);
    return x;
}

static Item index_array(Reader *r, Item subject, const Index *indices, const Syntax *link) {
    reader_locate(r, link->at);
    jf_value x = item_value(r, subject);
    int spare = spare_axes(r, jf_rank(r->g, x), indices, link->count), axis = 0;
    int gathers = count_gathers(r, indices, link->count);
    for (const Index *index = indices; index < indices + link->count; index++) {
        if (index->syntax->kind == SYNTAX_ELLIPSIS)
            axis += spare;
        else if (index->syntax->kind == SYNTAX_RANGE)
            x = take_range(r, x, axis++, index);
        else if (gathers > 1 && picks(index))
            x = gather_together(r, x, &axis, &index, indices + link->count);
        else if (is_gather(index))
            x = gather(r, x, &axis, index->items[0]);
        else if (takes_axis(index))
            x = jf_index(r->g, x, axis, item_integer(r, index->items[0], "an index"));
        else
            x = insert_unit_axis(r, index->syntax->at, x, axis++);
        reader_check(r, index->syntax->at);
    }
    return item_built(r, link->at, x);
}

/* An element of a list stays what it is: a number, say, that may then serve as a size. */
static Item index_list(Reader *r, Item list, Item index) {
    int64_t place = item_integer(r, index, "an index");
    if (place < -list.count || place >= list.count)
        reader_fail(r, JF_ERROR_SHAPE, index.at, "the index is outside a list of %d", list.count);
    return list.elements[place < 0 ? place + list.count : place];
}

/* A list too, for the same reason. Python's rules for the bounds are those of an array. */
static Item slice_list(Reader *r, Item list, const Index *range) {
    int64_t step = bound_of(r, range->items[2]), start = bound_of(r, range->items[0]);
    jf_value places = jf_broadcast(r->g, jf_const(r->g, 0), reader_printf(r, "%d", list.count));
    int count = (int)jf_length(r->g, take_range(r, places, 0, range), 0);
    reader_check(r, range->syntax->at);
    step = step == JF_OPEN ? 1 : step;
    start = start == JF_OPEN ? (step > 0 ? 0 : list.count) : start < 0 ? start + list.count : start;
    start = start < 0 ? 0 : start < list.count ? start : list.count - 1;
    charge_expansions(r, list.at, count);
    Item *elements = reader_alloc(r, (size_t)count, sizeof *elements);
    for (int i = 0; i < count; i++)
        elements[i] = list.elements[start + i * step];
    return (Item){ITEM_LIST, list.at, .elements = elements, .count = count};
}

Item apply_subscript(Reader *r, Item subject, const Syntax *link, const Index *indices) {
    if (subject.kind == ITEM_LIST && link->count == 1 && link->first->kind != SYNTAX_RANGE &&
        takes_axis(indices) && !is_gather(indices))
        return index_list(r, subject, indices->items[0]);
    if (subject.kind == ITEM_LIST && link->count == 1 && link->first->kind == SYNTAX_RANGE) {
        Item part = slice_list(r, subject, indices);
        bool of_arrays = subject.count && (subject.elements->kind == ITEM_LIST ||
                                           subject.elements->kind == ITEM_VALUE);
        if (part.count || !of_arrays) /* an empty array keeps its other axes */
            return part;
    }
    return index_array(r, subject, indices, link);
}
