/* Shapes as nodes of the graph, where they are kept as they were written.
 *
 * All that is asked of a shape starts by turning it into a Solid (solid.h) on the host. From that
 * come the faces of its boundary (faces.h) and the cells that cover it (cover.h), and from those
 * ordinary nodes, which compute on the device: draws (sampler.h), distances and normals. */
#ifndef JF_MODEL_GEOMETRY_NODE_H
#define JF_MODEL_GEOMETRY_NODE_H

#include "ir/build.h"

/* The index of an OP_GEOMETRY, and its operands. Those that are left over are the constant 0. The
 * node's axis is the number of columns that its points have. */
typedef enum {
    GEOMETRY_BOX,          /* low, high */
    GEOMETRY_INTERVAL,     /* low, high; these alone may be known only at run time */
    GEOMETRY_BALL,         /* centre, radius */
    GEOMETRY_CYLINDER,     /* start, end, radius */
    GEOMETRY_POLYGON,      /* vertices */
    GEOMETRY_POLYHEDRON,   /* triangles */
    GEOMETRY_UNION,        /* two shapes */
    GEOMETRY_INTERSECTION, /* two shapes */
    GEOMETRY_DIFFERENCE,   /* two shapes */
    GEOMETRY_CROSSED,      /* a shape, an interval */
    GEOMETRY_TESTED,       /* a shape, a test; only in a distribution */
    GEOMETRY_SAMPLER       /* see sampler.h; only in a distribution */
} GeometryKind;

static inline GeometryKind geometry_kind(const Graph *g, Ref shape) {
    return (GeometryKind)node_at(g, shape).index;
}

static inline int geometry_columns(const Graph *g, Ref shape) { return node_at(g, shape).axis; }

static inline Ref geometry_node(Graph *g, GeometryKind kind, int columns, Ref a, Ref b, Ref c) {
    Ref none = constant(g, 0);
    Node node = {OP_GEOMETRY, .operands = {a, b ? b : none, c ? c : none}, .axis = columns};
    node.index = kind;
    return graph_node(g, node, (Shape){0});
}

static inline bool is_fixed_interval(const Graph *g, Ref interval) {
    return op_of(g, operand_of(g, interval, 0)) == OP_CONST &&
           op_of(g, operand_of(g, interval, 1)) == OP_CONST;
}

/* A shape up to its first interval that is not fixed. That is all that the host can sample. */
static inline Ref fixed_part(const Graph *g, Ref shape) {
    for (Ref at = shape; geometry_kind(g, at) == GEOMETRY_CROSSED; at = operand_of(g, at, 0))
        if (!is_fixed_interval(g, operand_of(g, at, 1)))
            shape = operand_of(g, at, 0);
    return shape;
}

/* The numbers of an operand that is a constant or an array. */
static inline ConstantArray geometry_numbers(Graph *g, Ref shape, int operand) {
    Node node = node_at(g, operand_of(g, shape, operand));
    if (node.op == OP_ARRAY)
        return g->arrays.items[node.index];
    double *number = ARENA_NEW(&g->scratch, double, 1);
    *number = node.number;
    return (ConstantArray){number, 1};
}

#endif
