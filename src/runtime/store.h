/* A store: the buffers behind a graph's variables, and the sizes that they imply. */
#ifndef JF_RUNTIME_STORE_H
#define JF_RUNTIME_STORE_H

#include "ir/sizes.h"
#include "runtime/device.h"

typedef struct {
    jf_buffer *buffer;
    bool given;   /* it binds sizes: the caller gave it, or it is a parameter that has started */
    bool foreign; /* the buffer is the caller's, so it is never replaced or overwritten by a set */
    uint64_t stamp;   /* the store's, when it was bound or set */
    bool computed;    /* it is an output, and the latest run filled this buffer */
    jf_buffer *spare; /* the store's own: see store_buffer_to_fill() */
    jf_buffer *whole; /* of a share, once the caller has asked for all its rows */
} Binding;

typedef struct Tunings Tunings;

/* Start one with the first four fields. The graph may grow while the store lives. */
typedef struct {
    Graph *graph;
    jf_device *device;
    jf_dtype dtype;
    uint64_t seed;
    Tunings *tunings; /* the program's, or NULL */

    Binding *bindings; /* by variable */
    int binding_count;
    int64_t *stated_sizes; /* by size name; -1 if not stated */
    int stated_count;
    uint64_t version; /* changes with any buffer or size */
    uint64_t layout;  /* changes with any shape or size */
    uint64_t stamp;   /* counts the calls of store_bind() */
} Store;

/* The sizes of one function in a store. */
typedef struct {
    int64_t *named, *lengths;
} Sizes;

void store_free(Store *store);
void sizes_free(Sizes *sizes);

/* The name that the user knows it by. */
const char *variable_plain_name(const Variable *variable);

/* Of a variable's buffer. */
jf_dtype store_dtype(const Store *store, int variable);

/* NULL if the variable has none yet. */
jf_buffer *store_buffer(const Store *store, int variable);

/* Checks the buffer against the declaration and retains it. Its `buffer` may be NULL. A variable
 * that is split among ranks uses only this rank's rows of it. */
jf_status store_bind(Store *store, int variable, Binding binding);
jf_status store_state_size(Store *store, int size_name, int64_t length);

/* A buffer of that shape for the caller to fill, bind to the variable and destroy. Once a
 * variable's shape has varied, the store keeps room to spare for it and reuses the memory, so the
 * contents are unspecified. For a variable that is split, it is a share. */
jf_status store_buffer_to_fill(Store *store, int variable, int rank, const int64_t *shape,
                               jf_buffer **buffer);

/* Works sizes out from what `function` reads, then from stated sizes, then from other arrays; so an
 * array that is not needed may be stale. With a NULL function, from the last two alone. */
jf_status store_sizes(const Store *store, const Function *function, Sizes *sizes);

/* Fails with JF_ERROR_UNBOUND, naming the input, if the function reads one that has no value. */
jf_status store_check_inputs(const Store *store, const Function *function);

/* Gives a variable a buffer of the right shape unless it has one, holding its start or zeros.
 * That of an output or a draw is for a run to fill. */
jf_status store_provide(Store *store, int variable, const Sizes *sizes);

/* All of the above for everything that the function touches. */
jf_status store_prepare(Store *store, const Function *function, Sizes *sizes);

#endif
