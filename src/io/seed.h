/* The seed that a file's parameters were trained with, as two halves of 32 bits: doubles hold those
 * exactly. A checkpoint has an array for each half, and other results have JF_SEED_ARRAY. */
#ifndef JF_IO_SEED_H
#define JF_IO_SEED_H

#include <jetfuse/checkpoint.h>
#include <jetfuse/io.h>

bool is_seed_array(const char *name);

/* jf_program_check_seed(), if the arrays have a seed. */
jf_status seed_check(jf_program *program, const jf_arrays *arrays);

#endif
