#include "codegen/fingerprint.h"

#include "support/hash.h"

#include <string.h>

uint64_t kernel_fingerprint(const Kernel *kernel) {
    const int launch[] = {kernel->threads, kernel->shared_bytes, kernel->arguments.count,
                          kernel->indirect, kernel->starts_early};
    return hash128_chain(hash128(launch, sizeof launch), kernel->source, strlen(kernel->source))
        .low;
}
