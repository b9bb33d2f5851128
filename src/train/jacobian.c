#include "train/jacobian.h"

#include "ir/autodiff/derivative.h"
#include "ir/split/local.h"
#include "support/error.h"
#include "support/integer.h"
#include "train/residuals.h"
#include "train/row_selection.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_COLUMN_PASSES = 16, ROW_ALIGNMENT = 4, SLABS_HELD_WHOLE = 4 };
enum { SAMPLE_ROWS = 509 }; /* of a slab that is only measured; few other sizes are this prime */

/* A narrow table takes a backward pass for each column, and its slabs are of whole rows. A wide one
 * takes one pass, and each row of a slab is one of its elements. */
struct JacobianTable {
    Ref value;
    bool is_split; /* the value has this rank's rows alone */
    int first_strand, strand_count;
    RefList sample; /* the nodes of a slab of SAMPLE_ROWS, which show what a row costs */

    int64_t count;     /* of its rows, or elements if it is wide */
    int64_t columns;   /* that `count` counts */
    int64_t slab_rows; /* 0 if it is held whole */
    int leader;        /* the first table with the same slabs, which computes those of all */

    Executable *executable; /* this and the rest are a leader's */
    RefList matrices;
    Ref row_numbers, column_numbers;
};

/* ---- As graph ---- */

static Ref unit_state(Graph *g, Ref parameter) {
    const char *name = arena_printf(&g->scratch, UNIT_STATE ".%s", variable_of(g, parameter)->name);
    return graph_variable(g, name, VARIABLE_STATE, shape_of(g, parameter), constant(g, 1));
}

static Ref column_matrix(Graph *g, const Problem *problem, Ref column) {
    RefList trained = problem->trained;
    Dim rows = shape_of(g, column).dims[0];
    Ref *parts = ARENA_NEW(&g->scratch, Ref, trained.count), matrix = NO_REF;
    row_jacobian(g, column, trained.items, trained.count, parts);
    for (int i = 0; i < trained.count; i++) {
        Shape shape = shape_of(g, trained.items[i]);
        Shape flat = shape_matrix(rows, shape_span(g, shape, 0, shape.rank));
        Ref part = parts[i] == NO_REF ? filled(g, 0, flat) : reshape(g, parts[i], flat);
        if (parts[i] != NO_REF && ref_position(problem->networks, trained.items[i]) < 0) {
            Ref units = unit_state(g, trained.items[i]);
            part = mul(g, part, reshape(g, units, shape_matrix(DIM_ONE, flat.dims[1])));
        }
        matrix = i ? concat(g, matrix, part, 1) : part;
    }
    matrix = concat(g, matrix, column, 1);
    int64_t width = dim_length(g, shape_of(g, matrix).dims[1]);
    if (width < 0 || width % ROW_ALIGNMENT == 0)
        return matrix;
    Dim spare = dim_literal(g, round_up(width, ROW_ALIGNMENT) - width);
    return concat(g, matrix, filled(g, 0, shape_matrix(rows, spare)), 1);
}

static bool is_wide(const Graph *g, Ref table) {
    int64_t columns = dim_length(g, shape_of(g, table).dims[1]);
    return columns < 0 || columns > MOST_COLUMN_PASSES;
}

/* The host writes which row and column of a table each row of a slab stands for. */
static Ref numbers_state(Graph *g, const char *what, int64_t slab_rows) {
    const char *name = arena_printf(&g->scratch, "@slab_%s%" PRId64, what, slab_rows);
    Shape column = shape_matrix(dim_literal(g, slab_rows), DIM_ONE);
    return graph_variable(g, name, VARIABLE_STATE, column, NO_REF);
}

void jacobian_add_matrices(Graph *g, const Problem *problem, Ref table, int64_t slab_rows,
                           RefList *matrices) {
    Ref numbers = slab_rows ? numbers_state(g, "rows", slab_rows) : NO_REF;
    Ref rows = select_rows(g, table, numbers, problem->trained);
    Shape shape = shape_of(g, rows);
    if (is_wide(g, table)) {
        Ref wanted =
            binary(g, OP_EQUAL, numbers_state(g, "columns", slab_rows), iota(g, shape.dims[1]));
        rows = reduce(g, OP_SUM, choose(g, wanted, rows, constant(g, 0)), 1U << 1);
        rows = reshape(g, rows, shape_matrix(shape.dims[0], DIM_ONE));
    }
    for (int column = 0; column < dim_length(g, shape_of(g, rows).dims[1]); column++) {
        Ref matrix = column_matrix(g, problem, slice_one(g, rows, 1, column));
        PUSH(&g->scratch, *matrices, matrix);
    }
}

/* Functions run one after another, so they share the states that have the same shape. */
static const Function *storing(Graph *g, RefList matrices, RefList *variables) {
    Assignments assignments = {0};
    FOR_EACH (matrix, matrices) {
        Ref variable =
            numbered_state(g, "@jacobian", variables->count, shape_of(g, *matrix), TYPE_REAL);
        PUSH(&g->arena, *variables, variable);
        assign(g, &assignments, variable, *matrix);
    }
    return function_of(g, assignments);
}

typedef struct {
    Jacobian *jacobian;
    JacobianTable *leader; /* NULL for the tables that are held whole */
} Part;

static bool is_in_part(const Jacobian *jacobian, const JacobianTable *table,
                       const JacobianTable *leader) {
    return (table->slab_rows ? &jacobian->tables[table->leader] : NULL) == leader;
}

static const Function *build_part(Graph *g, const Problem *problem, const void *context) {
    const Part *part = context;
    Jacobian *jacobian = part->jacobian;
    JacobianTable *leader = part->leader;
    RefList matrices = {0};
    for (int i = 0; i < jacobian->table_count; i++) {
        const JacobianTable *table = &jacobian->tables[i];
        if (is_in_part(jacobian, table, leader))
            jacobian_add_matrices(g, problem, table->value, table->slab_rows, &matrices);
    }
    if (!leader)
        return storing(g, matrices, &jacobian->whole_matrices);
    leader->row_numbers = numbers_state(g, "rows", leader->slab_rows);
    leader->column_numbers = numbers_state(g, "columns", leader->slab_rows);
    return storing(g, matrices, &leader->matrices);
}

/* ---- Among ranks ---- */

typedef struct {
    RefList nodes; /* that need other ranks */
    int first;     /* the number of the first one's state */
} Totals;

static Ref total_state(Graph *g, const Totals *totals, int at) {
    Ref node = totals->nodes.items[at];
    return numbered_state(g, "@total", totals->first + at, shape_of(g, node), type_of(g, node));
}

static Ref read_total(Graph *g, Ref ref, const Ref *operands, const void *context) {
    int at = ref_position(((const Totals *)context)->nodes, ref);
    return at >= 0 ? total_state(g, context, at) : rebuild(g, ref, operands);
}

/* This rank's rows of a table, or NO_REF if their gradients depend on those of other ranks. Causal
 * weights do depend on other ranks, but have no gradient: they are read from states. */
static Ref own_table(Jacobian *jacobian, Ref table, int *states_used) {
    Graph *g = jacobian->session->store.graph;
    RefList trained = jacobian->session->problem->trained, varying = {0};
    Totals totals = {nodes_across_ranks(g, table), *states_used};
    *states_used += totals.nodes.count;
    RefList order = graph_ancestors(g, &table, 1, false);
    const bool *varies = find_dependents(g, order, trained.items, trained.count);
    FOR_EACH (node, totals.nodes)
        if (varies[ref_position(order, *node)])
            PUSH(&g->scratch, varying, *node);
    if (find_dependents(g, order, varying.items, varying.count)[order.count - 1])
        return NO_REF;
    rewrite_all(g, &table, 1, read_total, &totals);
    Ref own = local_rows(g, table);
    order = graph_ancestors(g, &table, 1, false);
    for (int at = 0; own != NO_REF && at < totals.nodes.count; at++) {
        Assignment total = {variable_index(g, total_state(g, &totals, at)), totals.nodes.items[at]};
        if (ref_position(order, g->variables.items[total.variable].node) >= 0)
            PUSH(&g->arena, jacobian->totals, total);
    }
    return own;
}

static const Function *build_totals(Graph *g, const Problem *problem, const void *totals) {
    (void)problem;
    return function_of(g, *(const Assignments *)totals);
}

static int64_t counted_rows(const Jacobian *jacobian, const JacobianTable *table) {
    return table->is_split || jacobian->session->store.graph->ranks.index == 0 ? table->count : 0;
}

int64_t jacobian_strand_rows(const Jacobian *jacobian, int strand) {
    const JacobianTable *table = jacobian->tables;
    while (strand >= table->first_strand + table->strand_count)
        table++;
    return counted_rows(jacobian, table);
}

int64_t jacobian_rows(const Jacobian *jacobian) {
    int64_t rows = 0;
    for (int i = 0; i < jacobian->table_count; i++)
        rows += counted_rows(jacobian, &jacobian->tables[i]) * jacobian->tables[i].strand_count;
    return rows;
}

/* ---- Planning the slabs ---- */

static void add_strands(Graph *g, JacobianTable *table, RefList *strands) {
    bool wide = is_wide(g, table->value);
    table->first_strand = strands->count;
    table->strand_count = wide ? 1 : (int)dim_length(g, shape_of(g, table->value).dims[1]);
    for (int column = 0; column < table->strand_count; column++) {
        Ref strand = wide ? table->value : slice_one(g, table->value, 1, column);
        PUSH(&g->arena, *strands, strand);
    }
}

static jf_status find_tables(void *context) {
    Jacobian *jacobian = context;
    Graph *g = jacobian->session->store.graph;
    const Problem *problem = jacobian->session->problem;
    RefList values = residual_tables(g, problem), strands = {0};
    JacobianTable *tables = ARENA_NEW(&g->arena, JacobianTable, values.count);
    for (int i = 0, states_used = 0; i < values.count; i++) {
        RefList matrices = {0};
        PUSH(&g->arena, jacobian->residuals, values.items[i]);
        Ref own = g->ranks.count ? own_table(jacobian, values.items[i], &states_used) : NO_REF;
        values.items[i] = own != NO_REF ? own : values.items[i];
        tables[i] = (JacobianTable){values.items[i], own != NO_REF, .leader = i};
        tables[i].slab_rows = is_wide(g, values.items[i]) ? SAMPLE_ROWS : 0;
        add_strands(g, &tables[i], &strands);
        jacobian_add_matrices(g, problem, values.items[i], SAMPLE_ROWS, &matrices);
        if (matrices.count)
            jacobian->columns = shape_of(g, matrices.items[0]).dims[1];
        RefList nodes = graph_ancestors(g, matrices.items, matrices.count, false);
        FOR_EACH (node, nodes)
            if (dim_length(g, shape_of(g, *node).dims[0]) == SAMPLE_ROWS)
                PUSH(&g->arena, tables[i].sample, *node);
    }
    jacobian->tables = tables;
    jacobian->table_count = values.count;
    jacobian->strands = strands;
    return JF_OK;
}

jf_status jacobian_find(Jacobian *jacobian) {
    return graph_try(jacobian->session->store.graph, find_tables, jacobian);
}

/* The numbers that one row of a slab takes: those of [J r 0], or more where rows are mixed. */
static int64_t row_cost(const Graph *g, const JacobianTable *table, Lengths lengths) {
    int64_t largest = SAMPLE_ROWS;
    FOR_EACH (node, table->sample)
        largest = max64(largest, shape_count(shape_of(g, *node), lengths));
    int64_t passes = is_wide(g, table->value) ? 1 : lengths[shape_of(g, table->value).dims[1]];
    return largest / SAMPLE_ROWS * passes;
}

static bool share_slabs(const Graph *g, const JacobianTable *a, const JacobianTable *b) {
    return a == b || (!is_wide(g, a->value) && !is_wide(g, b->value) && a->count == b->count &&
                      a->is_split == b->is_split);
}

/* A power of two, so that sizes that change seldom change it. */
static int64_t fitting_rows(int64_t slab_size, int64_t count, int64_t cost) {
    int64_t rows = 2;
    while (rows < count && saturating_mul(2 * rows, cost) <= slab_size)
        rows *= 2;
    return rows;
}

/* Says whether the plan differs from the one before. Tables that share slabs are held whole
 * together, if the room that is left allows. Tables that are not split have a room of their own,
 * since all ranks must plan those alike. */
static bool plan_slabs(Jacobian *jacobian, Lengths lengths, int64_t slab_size) {
    const Graph *g = jacobian->session->store.graph;
    JacobianTable *tables = jacobian->tables;
    for (int i = 0; i < jacobian->table_count; i++) {
        Shape shape = shape_of(g, tables[i].value);
        if (shape_count(shape, lengths) < 0)
            return false;
        tables[i].columns = is_wide(g, tables[i].value) ? lengths[shape.dims[1]] : 1;
        tables[i].count = saturating_mul(lengths[shape.dims[0]], tables[i].columns);
    }
    jacobian->width = lengths[jacobian->columns];
    int64_t rooms[2] = {SLABS_HELD_WHOLE * slab_size, SLABS_HELD_WHOLE * slab_size};
    bool changed = false;
    for (int i = 0; i < jacobian->table_count; i++) {
        int leader = 0;
        while (!share_slabs(g, &tables[leader], &tables[i]))
            leader++;
        int64_t cost = 0, count = tables[i].count, slab_rows = tables[leader].slab_rows;
        for (int other = i; leader == i && other < jacobian->table_count; other++)
            if (share_slabs(g, &tables[i], &tables[other]))
                cost += row_cost(g, &tables[other], lengths);
        if (leader == i) {
            int64_t *room = &rooms[tables[i].is_split];
            bool fits = saturating_mul(count, cost) <= *room;
            bool whole = !is_wide(g, tables[i].value) &&
                         (fits || count <= 2 || count >= JF_MAX_DRAW_ROWS); /* a take's limit */
            *room -= whole && fits ? count * cost : 0;
            slab_rows = whole ? 0 : fitting_rows(slab_size, count, cost);
        }
        leader = slab_rows ? leader : i;
        changed |= tables[i].slab_rows != slab_rows || tables[i].leader != leader;
        tables[i].slab_rows = slab_rows;
        tables[i].leader = leader;
    }
    return changed;
}

static void release(Store *store, Executable **executable, RefList *matrices) {
    executable_destroy(*executable);
    *executable = NULL;
    FOR_EACH (matrix, *matrices)
        if (store_buffer(store, variable_index(store->graph, *matrix)))
            (void)store_bind(store, variable_index(store->graph, *matrix), (Binding){0});
    matrices->count = 0;
}

void jacobian_free(Jacobian *jacobian) {
    if (!jacobian->session)
        return;
    Store *store = &jacobian->session->store;
    executable_destroy(jacobian->totalling);
    jacobian->totalling = NULL;
    release(store, &jacobian->whole, &jacobian->whole_matrices);
    for (int i = 0; i < jacobian->table_count; i++)
        release(store, &jacobian->tables[i].executable, &jacobian->tables[i].matrices);
    jacobian->planned = false;
}

jf_status jacobian_compile(Jacobian *jacobian) {
    jacobian_free(jacobian);
    for (int i = 0; i < jacobian->table_count; i++) {
        JacobianTable *table = &jacobian->tables[i];
        Part part = {jacobian, table->slab_rows ? table : NULL};
        Executable **executable = part.leader ? &table->executable : &jacobian->whole;
        if (table->leader == i && !*executable)
            TRY(session_compile(jacobian->session, executable, build_part, &part));
    }
    if (jacobian->totals.count)
        TRY(session_compile(jacobian->session, &jacobian->totalling, build_totals,
                            &jacobian->totals));
    jacobian->planned = true;
    return JF_OK;
}

jf_status jacobian_plan(Jacobian *jacobian, Lengths lengths, int64_t slab_size) {
    bool changed = plan_slabs(jacobian, lengths, slab_size);
    return changed || !jacobian->planned ? jacobian_compile(jacobian) : JF_OK;
}

Executable *jacobian_part(const Jacobian *jacobian, int index) {
    for (int i = 0; i < jacobian->table_count; i++)
        if (jacobian->tables[i].executable && index-- == 0)
            return jacobian->tables[i].executable;
    return index == 0 ? jacobian->whole : NULL;
}

jf_status jacobian_prepare(Jacobian *jacobian) {
    if (jacobian->totalling)
        TRY(executable_prepare(jacobian->totalling));
    if (jacobian->whole)
        TRY(executable_prepare(jacobian->whole));
    for (int i = 0; i < jacobian->table_count; i++)
        if (jacobian->tables[i].executable && jacobian->tables[i].count)
            TRY(executable_prepare(jacobian->tables[i].executable));
    jacobian->has_slabs = jacobian_part(jacobian, 0) != jacobian->whole;
    return ranks_any(session_ranks(jacobian->session), &jacobian->has_slabs);
}

/* ---- Computing ---- */

/* The last slab is filled up with repeats of the last row. `numbers` has room for a slab's. */
static jf_status write_numbers(const Jacobian *jacobian, const JacobianTable *leader, int64_t first,
                               double *numbers) {
    for (int axis = 0; axis < 2; axis++) {
        jf_buffer *buffer =
            session_buffer(jacobian->session, axis ? leader->column_numbers : leader->row_numbers);
        for (int64_t i = 0; buffer && i < leader->slab_rows; i++) {
            int64_t item = min64(first + i, leader->count - 1);
            int64_t number = axis ? item % leader->columns : item / leader->columns;
            numbers[i] = (double)number;
        }
        if (buffer) /* else nothing reads it */
            TRY(jf_buffer_write(buffer, JF_F64, numbers, buffer->count));
    }
    return JF_OK;
}

typedef struct {
    const Jacobian *jacobian;
    JacobianVisitor visit;
    void *context;
} Visit;

/* Visits what a part has just computed: the slab from row `first`, or with no leader all rows. */
static jf_status visit_part(const Visit *visit, const JacobianTable *leader, int64_t first) {
    const Jacobian *jacobian = visit->jacobian;
    const Ref *matrix = leader ? leader->matrices.items : jacobian->whole_matrices.items;
    int64_t before = 0;
    for (int i = 0; i < jacobian->table_count; i++) {
        const JacobianTable *table = &jacobian->tables[i];
        int64_t rows = counted_rows(jacobian, table);
        int64_t count = leader ? min64(table->slab_rows, rows - first) : rows;
        bool is_here = is_in_part(jacobian, table, leader);
        for (int strand = 0; is_here && count > 0 && strand < table->strand_count; strand++)
            TRY(visit->visit(visit->context,
                             &(JacobianRows){session_buffer(jacobian->session, matrix[strand]),
                                             count, table->first_strand + strand, first,
                                             before + strand * rows + first}));
        if (is_here)
            matrix += table->strand_count;
        before += rows * table->strand_count;
    }
    return JF_OK;
}

static jf_status visit_slabs(const Visit *visit, const JacobianTable *leader, double *numbers) {
    for (int64_t first = 0; first < leader->count; first += leader->slab_rows) {
        TRY(write_numbers(visit->jacobian, leader, first, numbers));
        TRY(executable_run(leader->executable, 1));
        TRY(visit_part(visit, leader, first));
    }
    return JF_OK;
}

jf_status jacobian_visit(const Jacobian *jacobian, JacobianVisitor visitor, void *context) {
    const Visit visit = {jacobian, visitor, context};
    if (jacobian->totalling)
        TRY(executable_run(jacobian->totalling, 1));
    if (jacobian->whole)
        TRY(executable_run(jacobian->whole, 1));
    TRY(visit_part(&visit, NULL, 0));
    for (int i = 0; i < jacobian->table_count; i++) {
        const JacobianTable *leader = &jacobian->tables[i];
        if (!leader->executable)
            continue;
        double *numbers = calloc((size_t)leader->slab_rows, sizeof *numbers);
        if (!numbers)
            return FAIL_MEMORY();
        jf_status status = visit_slabs(&visit, leader, numbers);
        free(numbers);
        TRY(status);
    }
    return JF_OK;
}

jf_status jacobian_revisit(const Jacobian *jacobian, JacobianVisitor visitor, void *context) {
    return jacobian->has_slabs ? jacobian_visit(jacobian, visitor, context)
                               : visit_part(&(Visit){jacobian, visitor, context}, NULL, 0);
}
