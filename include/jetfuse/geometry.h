/* Shapes: domains to draw points from, with their normals and distances. See docs/geometry.md.
 *
 * A shape is a jf_value that only the calls on this page take. Its numbers are constants: scalars,
 * arrays, or arithmetic on those. Points are rows, [N, D]. */
#ifndef JETFUSE_GEOMETRY_H
#define JETFUSE_GEOMETRY_H

#include <jetfuse/graph.h>

/* Limits. Going beyond one gives JF_ERROR_LIMIT. */
#define JF_MAX_SHAPE_DIMENSION 256
#define JF_MAX_SHAPE_PARTS 1000      /* boxes, balls and so on in one shape */
#define JF_MAX_FACETS (1 << 20)      /* sides of a polygon, or triangles of a surface */
#define JF_MAX_GRID_POINTS (1 << 22) /* before those outside the shape are dropped */

/* ---- Shapes ---- */

/* In any dimension. A scalar bound serves every axis, and a bound may be infinite. */
JF_API jf_value jf_box(jf_graph *g, jf_value low, jf_value high);
JF_API jf_value jf_ball(jf_graph *g, jf_value centre, jf_value radius);

/* `vertices` is [n, 2], in either winding. Sides may not cross. */
JF_API jf_value jf_polygon(jf_graph *g, jf_value vertices);

/* In three dimensions, around the line from `start` to `end`, with flat ends. */
JF_API jf_value jf_cylinder(jf_graph *g, jf_value start, jf_value end, jf_value radius);

/* What a closed surface encloses. `triangles` is [n, 3, 3], each in either winding. If the surface
 * leaks, the error says where. */
JF_API jf_value jf_polyhedron(jf_graph *g, jf_value triangles);

/* The same from an STL file, text or binary, whose coordinates are multiplied by `scale`. */
JF_API jf_value jf_stl(jf_graph *g, const char *path, double scale);

JF_API jf_value jf_union(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_intersection(jf_graph *g, jf_value a, jf_value b);
JF_API jf_value jf_difference(jf_graph *g, jf_value a, jf_value b);

/* A range of time or of a parameter. Its bounds may be equal, and may use inputs or a time
 * window. A test sees only the columns before the first interval that does. */
JF_API jf_value jf_interval(jf_graph *g, jf_value low, jf_value high);

/* Gives the points of a shape one more column. The interval's ends are no boundary. */
JF_API jf_value jf_crossed(jf_graph *g, jf_value shape, jf_value interval);

/* The columns of a shape's points, or of those of a draw from one; 0 for any other value. */
JF_API int jf_dimension(const jf_graph *g, jf_value value);

/* ---- Distributions, for jf_draw(). If there is nothing to draw, the error says "empty". ---- */

JF_API jf_value jf_inside(jf_graph *g, jf_value shape);   /* even by volume */
JF_API jf_value jf_boundary(jf_graph *g, jf_value shape); /* even by area */

/* Only where `test` is not 0. It is computed row by row from constants and jf_point(). */
JF_API jf_value jf_inside_where(jf_graph *g, jf_value shape, jf_value test);
JF_API jf_value jf_boundary_where(jf_graph *g, jf_value shape, jf_value test);

/* Stands for any points of the shape, in such a test. Elsewhere it is NaN. */
JF_API jf_value jf_point(jf_graph *g, jf_value shape);

/* ---- Functions of points ---- */

/* [N, D]: the unit normal, for points on the boundary. */
JF_API jf_value jf_outward(jf_graph *g, jf_value shape, jf_value points);

/* [N, 1]: negative inside, positive outside, and zero with unit slope on the boundary. Off the
 * boundary it has three continuous derivatives, and is not the Euclidean distance. */
JF_API jf_value jf_distance(jf_graph *g, jf_value shape, jf_value points);

/* A constant [N, D]: the points in the shape of a regular grid over its bounds, which has `count`
 * along the longest side, and along each interval. */
JF_API jf_value jf_grid(jf_graph *g, jf_value shape, int64_t count);

#endif
