/* The size of the distance is 1 / (1/h1 + 1/h2 + ...) over the patches of the true boundary, where
 * each h vanishes with unit slope on its patch and is smooth and positive off it. A seam is no
 * patch, so nothing vanishes there. The sign is that of a test for being inside.
 *
 * A patch is trimmed as h = (h^4 + v)^(1/4). The violation v of a condition is 0 where that holds,
 * and grows like the fourth power of the distance from there, which leaves three derivatives. */
#include "model/geometry/distance.h"

#include "model/geometry/membership.h"
#include "model/geometry/patches.h"
#include "model/geometry/rowwise.h"

/* Floors that keep a division, and its second derivative, finite in f32 at a corner. */
static const double LEAST_SIZE = 1e-9, LEAST_VIOLATION = 1e-24;

enum { MOST_UNROLLED = 8 }; /* patches */

/* `size` is h. `side` is 1 outside and -1 inside, but only near the patch. */
typedef struct {
    Ref size, side;
} Nearness;

static Nearness nearness_of(Graph *g, Ref signed_distance) {
    Ref side = side_of(g, signed_distance);
    return (Nearness){mul(g, side, signed_distance), side};
}

/* 1 in the first column that holds the least of its row. */
static Ref first_least(Graph *g, Ref x) {
    int64_t count = dim_length(g, shape_of(g, x).dims[1]);
    Ref is_least = binary(g, OP_LESS_EQUAL, x, across(g, OP_MIN, x)),
        columns = counting_row(g, count);
    Ref first = across(g, OP_MIN, choose(g, is_least, columns, constant(g, (double)count - 1)));
    return binary(g, OP_EQUAL, columns, first);
}

static Ref inverse_size(Graph *g, Ref size) {
    Ref floored = binary(g, OP_MAXIMUM, size, constant(g, LEAST_SIZE));
    return divide(g, constant(g, 1), floored);
}

/* 1 / (1 / least + inverses), in a form whose derivatives stay accurate as the least goes to 0. */
static Ref harmonic(Graph *g, Ref least, Ref inverses) {
    Ref ratio = mul(g, least, inverses);
    return divide(g, least, add(g, ratio, constant(g, 1)));
}

static Ref harmonic_of_row(Graph *g, Ref sizes, Ref least) {
    Ref inverses = inverse_size(g, sizes);
    Ref others = across(g, OP_SUM, choose(g, least, constant(g, 0), inverses));
    return harmonic(g, chosen_sum(g, least, sizes), others);
}

static Nearness both_patches(Graph *g, Nearness a, Nearness b) {
    Ref is_b = less(g, b.size, a.size), least = choose(g, is_b, b.size, a.size);
    Ref size = harmonic(g, least, inverse_size(g, choose(g, is_b, a.size, b.size)));
    return (Nearness){size, choose(g, is_b, b.side, a.side)};
}

/* (size^4 + violation)^(1/4) */
static Ref trimmed(Graph *g, Ref size, Ref violation) {
    Ref counts = less(g, constant(g, LEAST_VIOLATION), violation);
    Ref sum = add(g, fourth_power(g, size), violation);
    return choose(g, counts, fourth_root(g, choose(g, counts, sum, constant(g, 1))), size);
}

static Ref box_distance(const Field *f, const Part *box) {
    Graph *g = f->g;
    Ref low, high;
    box_corners(f->solid, box, &low, &high);
    Ref above = sub(g, f->x, low), below = sub(g, high, f->x);
    Ref depths = divide(g, mul(g, above, below), sub(g, high, low));
    Ref least = first_least(g, depths), zero = constant(g, 0);
    Ref is_outside = less(g, across(g, OP_MIN, depths), zero);
    Ref beyond = choose(g, least, zero, unary(g, OP_RELU, unary(g, OP_NEG, depths)));
    Ref depth = chosen_sum(g, least, depths),
        violation = across(g, OP_SUM, fourth_power(g, beyond));
    Ref outside = trimmed(g, unary(g, OP_NEG, depth), violation);
    return choose(g, is_outside, outside, unary(g, OP_NEG, harmonic_of_row(g, depths, least)));
}

Ref part_distance(const Field *f, const Part *part) {
    Graph *g = f->g;
    if (part->kind == PART_BOX)
        return box_distance(f, part);
    if (part->kind == PART_HALF_SPACE)
        return coordinate_at(f->solid, part, 2, f->x);
    Ref squared = squared_radius_at(f->solid, part, f->x);
    return scale(g, 0.5 / part->radius, sub(g, squared, constant(g, part->radius * part->radius)));
}

/* Whole balls side by side, so that the code does not grow with the holes in a plate. */
static Nearness balls_nearness(const Field *f, PatchList balls) {
    Graph *g = f->g;
    int dimension = f->solid->dimension, width = dimension + 2;
    int64_t entries = (int64_t)balls.count * width;
    double *table = ARENA_NEW(&g->scratch, double, entries), *next = table;
    FOR_EACH (patch, balls) {
        double radius = patch->whole->radius;
        *next++ = -radius * radius;
        *next++ = (patch->inverted ? -0.5 : 0.5) / radius;
        for (int i = 0; i < dimension; i++)
            *next++ = patch->whole->centre[i];
    }
    Ref excess = row_of(g, balls.count, table, width);
    for (int i = 0; i < dimension; i++) {
        Ref centres = row_of(g, balls.count, table + 2 + i, width);
        excess = add(g, excess, square(g, sub(g, column_of(g, f->x, i), centres)));
    }
    Nearness each = nearness_of(g, mul(g, excess, row_of(g, balls.count, table + 1, width)));
    Ref least = first_least(g, each.size), size = harmonic_of_row(g, each.size, least);
    return (Nearness){size, chosen_sum(g, least, each.side)};
}

/* On the faces the potential is infinite, and their height takes its place. */
static Nearness faces_nearness(const Field *f, FaceList faces) {
    Graph *g = f->g;
    FaceView view = view_faces(f->solid, faces, f->x);
    Ref touches = less(g, view.gap, constant(g, tolerance_of(f->solid))), one = constant(g, 1);
    Ref count = across(g, OP_SUM, touches), heights = chosen_sum(g, touches, view.height);
    Nearness near = nearness_of(g, divide(g, heights, binary(g, OP_MAXIMUM, count, one)));
    Ref potential = across(g, OP_SUM, choose(g, touches, one, view.potential));
    near.size = choose(g, count, near.size, divide(g, one, potential));
    near.side = choose(g, count, near.side, constant(g, 0));
    return near;
}

// NOLINTBEGIN(misc-no-recursion): each level asks about fewer parts

static Ref distance_of(Field *f, Condition inside);

static bool asks_only_closed_flat_parts(Solid *solid, Condition condition) {
    IndexList parts = condition_parts(&solid->conditions, condition);
    FOR_EACH (part, parts)
        if (solid->parts.items[*part].kind >= PART_HALF_SPACE)
            return false;
    return true;
}

/* Of being on one side of a part, and then meeting a further condition. NO_REF if none can. */
static Ref branch_violation(Field *f, Ref beyond_side, Condition then) {
    if (then == NEVER)
        return NO_REF;
    Ref own = fourth_power(f->g, unary(f->g, OP_RELU, beyond_side));
    return then == ALWAYS ? own : add(f->g, own, violation_of(f, then));
}

static Ref decision_violation(Field *f, Decision decision) {
    Graph *g = f->g;
    const Part *part = &f->solid->parts.items[decision.part];
    Ref distance = part->kind == PART_MESH
                       ? distance_of(f, condition_inside(&f->solid->conditions, decision.part))
                       : part_distance(f, part);
    Ref a = branch_violation(f, distance, decision.inside);
    Ref b = branch_violation(f, unary(g, OP_NEG, distance), decision.outside);
    if (a == NO_REF || b == NO_REF)
        return a == NO_REF ? b : a;
    Ref either = add(g, add(g, a, b), constant(g, LEAST_VIOLATION));
    return mul(g, a, divide(g, b, either));
}

Ref violation_of(Field *f, Condition condition) {
    Graph *g = f->g;
    Ref result = table_get(&f->violations, &condition, sizeof condition);
    if (result != TABLE_MISSING)
        return result;
    /* Flat parts may meet in seams, which only their own distance knows of. */
    result = asks_only_closed_flat_parts(f->solid, condition)
                 ? fourth_power(g, unary(g, OP_RELU, distance_of(f, condition)))
                 : decision_violation(f, decision_of(&f->solid->conditions, condition));
    table_set(&g->scratch, &f->violations, &condition, sizeof condition, result);
    return result;
}

static Ref whole_distance(const Field *f, const Patch *patch) {
    return scale(f->g, patch->inverted ? -1 : 1, part_distance(f, patch->whole));
}

static Nearness patch_nearness(Field *f, const Patch *patch) {
    Nearness near = patch->whole ? nearness_of(f->g, whole_distance(f, patch))
                                 : faces_nearness(f, patch->faces);
    if (patch->trim != ALWAYS)
        near.size = trimmed(f->g, near.size, violation_of(f, patch->trim));
    return near;
}

/* A point on a seam may be in neither of the parts that meet there, so the test is made a little
 * way off. That misleads only at the boundary, where the nearest patch knows better. */
static Ref sign_of(Field *f, Condition inside, Nearness near) {
    Graph *g = f->g;
    Solid *solid = f->solid;
    double *nudge = ARENA_NEW(&g->scratch, double, solid->dimension);
    for (int i = 0; i < solid->dimension; i++)
        nudge[i] = tolerance_on_axis(solid, i) / (2 + sqrt(3 * i));
    Ref is_inside =
        condition_at(solid, inside, add(g, f->x, row_of(g, solid->dimension, nudge, 1)));
    Ref tested = sub(g, constant(g, 1), scale(g, 2, is_inside));
    Ref is_near = less(g, near.size, constant(g, 2 * tolerance_of(solid)));
    return choose(g, mul(g, is_near, near.side), near.side, tested);
}

static Ref combine_patches(Field *f, Condition inside, PatchList patches) {
    Graph *g = f->g;
    if (patches.count == 0) /* then it holds everywhere or nowhere */
        return sub(g, constant(g, 1), scale(g, 2, condition_at(f->solid, inside, f->x)));
    if (patches.count == 1 && patches.items->whole && patches.items->trim == ALWAYS)
        return whole_distance(f, patches.items);
    PatchList balls = {0}, others = {0};
    FOR_EACH (patch, patches) {
        bool is_ball = patch->whole && patch->whole->kind == PART_BALL && patch->trim == ALWAYS;
        if (is_ball && patches.count > MOST_UNROLLED)
            PUSH(&g->scratch, balls, *patch);
        else
            PUSH(&g->scratch, others, *patch);
    }
    Nearness all = balls.count ? balls_nearness(f, balls) : (Nearness){NO_REF};
    FOR_EACH (patch, others) {
        Nearness near = patch_nearness(f, patch);
        all = all.size ? both_patches(g, all, near) : near;
    }
    return mul(g, sign_of(f, inside, all), all.size);
}

static Ref distance_of(Field *f, Condition inside) {
    Ref result = table_get(&f->distances, &inside, sizeof inside);
    if (result == TABLE_MISSING) {
        result = combine_patches(f, inside, patches_of(f->solid, inside));
        table_set(&f->g->scratch, &f->distances, &inside, sizeof inside, result);
    }
    return result;
}

// NOLINTEND(misc-no-recursion)

Ref distance_at(Solid *solid, Ref x) {
    return combine_patches(&(Field){solid, solid->g, x}, solid->inside, boundary_patches(solid));
}
