/* Signals and the standard streams. Losing a terminal or a pipe must not lose a result. */
#ifndef JF_CLI_PROCESS_H
#define JF_CLI_PROCESS_H

#include <stdbool.h>

double seconds_now(void);

/* After this, a write to a closed stream or past the limit on files' sizes merely fails. */
void guard_writes(void);

/* Flushes standard output. Returns the errno of its first failure, or 0. */
int flush_output(void);

/* The exit status, given that of the work. If the results are `in_a_file`, what is printed is only
 * a courtesy to a reader who may have left. */
int finish_output(int status, bool in_a_file);

/* After this, the first Ctrl-C, SIGTERM or SIGHUP is only recorded. */
void catch_interruptions(void);
bool is_interrupted(void);

/* Ends the process by the recorded signal, if there is one. */
void end_if_interrupted(void);

#endif
