/* Signals, ranks and the standard streams. Losing a terminal or a pipe must not lose a result. */
#ifndef JF_CLI_PROCESS_H
#define JF_CLI_PROCESS_H

#include <jetfuse/ranks.h>

double seconds_now(void);

/* After this, a write to a closed stream or past the limit on files' sizes merely fails. */
void guard_writes(void);

/* Flushes standard output. Returns the errno of its first failure, or 0. */
int flush_output(void);

/* The exit status, given that of the work. If the results are `in_a_file`, what is printed is only
 * a courtesy to a reader who may have left. */
int finish_output(int status, bool in_a_file);

/* Makes the process one of MPI's ranks, unless it is one already. */
jf_status join_ranks(void);
void leave_ranks(void);

/* NULL if it has joined none. */
jf_ranks *process_ranks(void);

/* Whether this is the process that prints and writes. */
bool is_first_rank(void);

/* After this, the first Ctrl-C, SIGTERM or SIGHUP is only recorded. */
void catch_interruptions(void);

/* This and the next wait for all ranks, and heed a signal that any of them has recorded. */
bool is_interrupted(void);

/* Leaves the ranks and ends the process by the recorded signal, if there is one. */
void end_if_interrupted(void);

#endif
