/* How many processors this process may keep busy. */
#ifndef JF_RUNTIME_PROCESSORS_H
#define JF_RUNTIME_PROCESSORS_H

#include <jetfuse/base.h>

/* The fewer of what the calling thread's affinity mask and the control groups allow. */
int processor_count(void);

/* `wanted` unless it is 0, else $JETFUSE_THREADS, else one for each processor, of which it
 * takes its part if it shares them among `processes`. */
jf_status thread_count(int wanted, int processes, int *count);

/* The tightest CPU quota of the process's control groups and their parents, rounded up to whole
 * processors; INT_MAX if there is none. `self` is /proc/self, or a folder like it. */
int cgroup_processors(const char *self);

#endif
