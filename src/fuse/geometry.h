/* Geometry: how a launch's regions are spread over blocks and threads, and where a tile's slots
 * lie. */
#ifndef JF_FUSE_GEOMETRY_H
#define JF_FUSE_GEOMETRY_H

#include "fuse/planner.h"

typedef struct {
    /* Into how many parts to split a sum of `terms` terms for each of `results` results, so that
     * few results still keep the device busy. The answer must not depend on the CPU's threads. */
    int64_t (*reduction_parts)(const Target *target, int64_t results, int64_t terms);
    int64_t (*product_parts)(const Target *target, int64_t results, int64_t terms);

    /* Sets the launch's threads, and the geometry of each region but for `first_block`. That
     * includes scheduling each tile. Returns false after step_down() on some tile. */
    bool (*lay_out)(Planner *p, Launch *launch);
} Geometry;

extern const Geometry gpu_geometry, cpu_geometry;

static inline const Geometry *geometry_of(const Planner *p) {
    return is_gpu(&p->request->target) ? &gpu_geometry : &cpu_geometry;
}

/* Gives up a tile region, so that the next attempt covers it with the other kinds. */
void step_down(Planner *p, const Region *region, const char *why);

/* Gives offsets to the slots that are `spilled`, or to those that are not, sharing memory between
 * slots whose stages do not overlap. Products' operands go first, and a slot that would end beyond
 * `limit` is marked as spilled instead. Returns the elements used. */
int64_t place_slots(Arena *arena, Tile *tile, bool spilled, int64_t limit,
                    int64_t (*size_of)(const Tile *tile, const Slot *slot));

/* ---- cpu_tile.c ---- */

/* Schedules a tile region and lays it out; false after step_down(). */
bool cpu_tile_layout(Planner *p, Region *region);

/* ---- gpu_tile.c ---- */

/* A way to fill a multiprocessor. */
typedef struct {
    int warps, blocks;
} Occupancy;

typedef struct {
    Tile tile;
    Math math;
    double cycles, start_cycles; /* estimated: for each tile, and once for each block */
} TileLayout;

/* With slots and tasks of its own; bodies and products stay shared until a layout is adopted. */
Tile gpu_tile_copy(Arena *arena, const Tile *scheduled, int rows);

/* The shared memory that a block may have. */
int64_t gpu_chip_elements(const Planner *p, Occupancy occupancy);

/* Lays a scheduled tile out for that many rows and that team; false if it does not fit. */
bool gpu_tile_layout(Planner *p, Region *region, const Tile *scheduled, int rows, int team,
                     Occupancy occupancy, TileLayout *layout);

/* Makes a layout the region's. */
void gpu_tile_adopt(Planner *p, Region *region, const TileLayout *layout);

const Resident *find_resident(const Tile *tile, int buffer);

/* ---- gpu_warp_tile.c ---- */

/* Lays a scheduled tile out to run by warps; false if it cannot. */
bool gpu_warp_tile_layout(Planner *p, const Tile *scheduled, Occupancy occupancy,
                          TileLayout *layout);

/* ---- gpu_tasks.c ---- */

enum {
    PATCH_COLUMNS = 16,
    BYTES_PER_CYCLE = 32 /* between the L2 cache and one multiprocessor, when all pull at once */
};

/* Sets the items and first warps of a tile whose memory is laid out; returns its cycles. */
double gpu_tile_deal(Planner *p, Tile *tile, Math math, Occupancy occupancy);

/* Of the outer products that one block writes. */
double part_elements(const Tile *tile);

typedef struct {
    double instructions, cycles;
} WarpWork;

/* Of one step of a product, for which a thread loads and prepares `prepared` elements. */
WarpWork gpu_step_work(const Request *request, Math math, int patches, int prepared);

/* How long it takes if every warp of a multiprocessor has that much work. */
double gpu_side_by_side_cycles(double cycles, Occupancy occupancy);

int gpu_thread_registers(Occupancy occupancy);

/* The cycles that one multiprocessor takes for this many multiply-adds of large products. */
double gpu_product_cycles(const Request *request, double multiply_adds);

#endif
