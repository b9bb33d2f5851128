/* Built-ins that make shapes, and ask things of them. */
#include "lang/builtins.h"
#include "lang/syntax.h"

#include <jetfuse/geometry.h>

#include <string.h>

/* A relative path starts from the folder of the file that names it. */
static Item apply_stl(Reader *r, const Call *call) {
    Item path = call->arguments[0];
    const char *text = path.kind == ITEM_TEXT ? path.text : path.size;
    if (!text || path.kind == ITEM_SIZE)
        item_refuse(r, path, "the path", "a text such as \"part.stl\"");
    const char *slash = *text == '/' ? NULL : strrchr(r->file_name, '/');
    if (slash)
        text = reader_printf(r, "%.*s/%s", (int)(slash - r->file_name), r->file_name, text);
    return item_built(r, call->at,
                      jf_stl(r->g, text, item_number(r, call->arguments[1], "the scale")));
}

/* The test is a function of the point, or a value that is computed from point(shape). */
// NOLINTNEXTLINE(misc-no-recursion): see evaluate.c
static Item apply_distribution(Reader *r, const Call *call) {
    bool is_inside = call->callable->unary == jf_inside;
    jf_value shape = argument_value(r, call, 0);
    Item test = call->arguments[1];
    if (test.kind == ITEM_NONE)
        return item_built(r, call->at, call->callable->unary(r->g, shape));
    if (test.kind == ITEM_CALLABLE) {
        Argument point = {.item = item_built(r, call->at, jf_point(r->g, shape))};
        point.item.at = test.at;
        Call bound = bind_arguments(r, test.callable, &point, 1, test.at);
        test = callable_apply(r, test.callable, bound.arguments, bound.count, test.at);
    }
    jf_value passes = item_value(r, test);
    return item_built(r, call->at,
                      (is_inside ? jf_inside_where : jf_boundary_where)(r->g, shape, passes));
}

static Item apply_grid(Reader *r, const Call *call) {
    jf_value shape = argument_value(r, call, 0);
    int64_t count = item_integer(r, call->arguments[1], "the count");
    return item_built(r, call->at, jf_grid(r->g, shape, count));
}

// clang-format off
const Callable GEOMETRY_BUILTINS[] = {
    {"box", PARAMETERS("low", "high"), apply_builder,
     "The box between two corners, in any dimension.", .binary = jf_box},
    {"ball", PARAMETERS("centre", "radius"), apply_builder,
     "A disc or a ball, in any dimension.", .binary = jf_ball},
    {"polygon", PARAMETERS("vertices"), apply_builder,
     "The polygon with vertices [[x, y], ...], in either winding.", .unary = jf_polygon},
    {"cylinder", PARAMETERS("start", "end", "radius"), apply_builder,
     "The cylinder around the line between two points.", .ternary = jf_cylinder},
    {"polyhedron", PARAMETERS("triangles"), apply_builder,
     "What a closed surface of [n, 3, 3] triangles encloses.", .unary = jf_polyhedron},
    {"stl", PARAMETERS("path", "scale=1"), apply_stl,
     "What the closed surface in an STL file encloses."},
    {"interval", PARAMETERS("low", "high"), apply_builder,
     "A range of time or of a parameter, for shape * interval(...).", .binary = jf_interval},

    {"inside", PARAMETERS("shape", "where=None"), apply_distribution,
     "For a draw: points that are even by volume, where a test of the point holds.",
     .unary = jf_inside},
    {"boundary", PARAMETERS("shape", "where=None"), apply_distribution,
     "For a draw: points that are even by area, where a test of the point holds.",
     .unary = jf_boundary},
    {"point", PARAMETERS("shape"), apply_builder,
     "Stands for the shape's points in the test of inside or boundary.", .unary = jf_point},

    {"outward", PARAMETERS("shape", "points"), apply_builder,
     "The unit normal at points on the boundary.", .binary = jf_outward},
    {"distance", PARAMETERS("shape", "points"), apply_builder,
     "A smooth function that is negative inside, and zero with unit slope on the boundary.",
     .binary = jf_distance},
    {"grid", PARAMETERS("shape", "count"), apply_grid,
     "The points in the shape of a regular grid, with that many along its longest side."},
    {0},
};
// clang-format on
