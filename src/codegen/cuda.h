/* The CUDA emitter. Its text is only sizes, expressions and calls of the blocks in blocks/. */
#ifndef JF_CODEGEN_CUDA_H
#define JF_CODEGEN_CUDA_H

#include "codegen/emitter.h"

void cuda_map(Emitter *e, const Launch *launch, const Region *region);
void cuda_reduce(Emitter *e, const Launch *launch, const Region *region);
void cuda_product(Emitter *e, const Launch *launch, const Region *region);
void cuda_tile(Emitter *e, const Launch *launch, const Region *region);
void cuda_warp_tile(Emitter *e, const Launch *launch, const Region *region);

/* Every region waits so before it touches memory. Finding the region and fetching its code can
 * then overlap the previous kernel. */
void cuda_follow_previous(Emitter *e);

/* How many loops over a depth a kernel's tiles have, which is most of its length. Up to the first
 * limit it is straight code, which is fetched ahead best. Beyond, repeats become calls. Beyond the
 * second, the loops stay rolled and every task is a call, which compiles in half the time. */
int cuda_tile_products(const Launch *launch);
enum { MOST_INLINE_PRODUCTS = 16, MOST_UNROLLED_PRODUCTS = 32 };

/* The name of the blocks' enumerator. */
const char *cuda_math_name(Math math);

#endif
