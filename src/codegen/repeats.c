#include "codegen/repeats.h"

/* Returns a number that is the same for pieces whose code is. */
static int probe(Emitter *e, const Repeats *repeats, int piece, Table *shapes) {
    Emitter before = *e;
    Scope scope = {0};
    e->code = (Text){.arena = e->arena};
    e->scope = &scope;
    e->probe = &repeats->operands[piece];
    repeats->emit(repeats->context, piece);
    int shape = table_get(shapes, text_chars(&e->code), e->code.length);
    if (shape == TABLE_MISSING) {
        shape = (int)shapes->count;
        table_set(e->arena, shapes, text_chars(&e->code), e->code.length, shape);
    }
    *e = before;
    return shape;
}

/* Brings pieces of one shape together. */
static void sort_by_shape(Arena *arena, int *order, const int *shapes, int count) {
    int *starts = ARENA_NEW(arena, int, count + 1);
    for (int piece = 0; piece < count; piece++)
        starts[shapes[piece] + 1]++;
    for (int shape = 1; shape < count; shape++)
        starts[shape] += starts[shape - 1];
    for (int piece = 0; piece < count; piece++)
        order[starts[shapes[piece]]++] = piece;
}

/* The run from `first` on that saves the most pieces. */
static Run longest_run(const int *order, const int *shapes, int first, int count) {
    Run best = {first, 1, 1};
    for (int period = 1; period <= LONGEST_PERIOD; period++) {
        int end = first + period;
        while (end < count && shapes[order[end]] == shapes[order[end - period]])
            end++;
        int turns = (end - first) / period;
        if ((turns - 1) * period > (best.turns - 1) * best.period)
            best = (Run){first, period, turns};
    }
    return best;
}

void find_repeats(Emitter *e, Repeats *repeats, int count, Ordering ordering) {
    int *shapes = ARENA_NEW(e->arena, int, count);
    Table known = {0};
    repeats->order = ARENA_NEW(e->arena, int, count);
    repeats->operands = ARENA_NEW(e->arena, Operands, count);
    for (int piece = 0; piece < count; piece++) {
        shapes[piece] = count > 1 ? probe(e, repeats, piece, &known) : 0;
        repeats->order[piece] = piece;
    }
    if (ordering == IN_ANY_ORDER)
        sort_by_shape(e->arena, repeats->order, shapes, count);
    for (int first = 0; first < count;) {
        Run run = longest_run(repeats->order, shapes, first, count);
        PUSH(e->arena, repeats->runs, run);
        first += run.period * run.turns;
    }
}

void emit_run(Emitter *e, const Repeats *repeats, Run run) {
    const int *pieces = repeats->order + run.first;
    if (run.turns == 1) {
        repeats->emit(repeats->context, pieces[0]);
        return;
    }
    Operands *operands = ARENA_NEW(e->arena, Operands, run.turns);
    for (int i = 0; i < run.turns * run.period; i++)
        FOR_EACH (operand, repeats->operands[pieces[i]])
            PUSH(e->arena, operands[i / run.period], *operand);

    const char *counter = repeats->counter;
    text_printf(&e->code, "\n");
    emit_comment(
        e, arena_printf(e->arena, "%d times the same, with the names of the first", run.turns));
    if (repeats->pick) {
        text_line(&e->code, "{");
        text_line(&e->code, "const int %s = %s;", counter,
                  repeats->pick(repeats->context, pieces, run.turns));
    } else {
        text_line(&e->code, "NOT_UNROLLED for (int %1$s = 0; %1$s < %2$d; %1$s++) {", counter,
                  run.turns);
    }
    Loop loop = {counter, run.turns, run.period, operands,
                 .fields.declarations = {.arena = e->arena, .depth = 2}};
    OpenFrame open;
    emit_frame_start(e, &open);
    e->loop = &loop;
    for (int i = 0; i < run.period; i++)
        repeats->emit(repeats->context, pieces[i]);
    emit_loop_arguments(e);
    e->loop = NULL;
    emit_frame_end(e, &open);
    text_line(&e->code, "}");
}

void emit_repeats(Emitter *e, Repeats repeats, int count, Ordering ordering) {
    find_repeats(e, &repeats, count, ordering);
    FOR_EACH (run, repeats.runs)
        emit_run(e, &repeats, *run);
}
