#include "runtime/processors.h"

#include "runtime/files.h"
#include "support/error.h"
#include "support/integer.h"

#include <jetfuse/device.h>

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_in(const char *folder, const char *name) {
    Path path;
    return path_format(&path, "%s/%s", folder, name) ? fopen(path.chars, "re") : NULL;
}

/* A word of a one-line file as a number; 0 if it is absent or no number, as "max" is. */
static int64_t read_number(const char *folder, const char *name, int word) {
    char line[64] = "", *at = line;
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    int64_t number = 0;
    if (fgets(line, sizeof line, file))
        for (int i = 0; i <= word; i++)
            number = strtoll(at, &at, 10);
    fclose(file);
    return number;
}

static int group_quota(const char *folder, bool version_2) {
    int64_t quota = read_number(folder, version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    int64_t period = read_number(folder, version_2 ? "cpu.max" : "cpu.cfs_period_us", version_2);
    return quota > 0 && period > 0 ? (int)min64((quota - 1) / period + 1, INT_MAX) : INT_MAX;
}

static bool lists_cpu(char *names) {
    for (const char *name; (name = strsep(&names, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* Lines are "NUMBER:CONTROLLERS:GROUP", and version 2 has no controllers there. */
static bool own_group(Path *group, const char *self, bool version_2) {
    FILE *file = open_in(self, "cgroup");
    bool found = false;
    for (Path line; file && !found && fgets(line.chars, sizeof line.chars, file);) {
        char *rest = line.chars;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        found = rest && (version_2 ? !*controllers : lists_cpu(controllers)) &&
                path_format(group, "%s", strsep(&rest, "\n"));
    }
    if (file)
        fclose(file);
    return found;
}

/* The kernel writes a space or a backslash in a mount's path as \040 or \134. */
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; to++) {
        bool escaped = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = (char)(escaped ? strtol((char[]){from[1], from[2], from[3], 0}, NULL, 8) : *from);
        from += escaped ? 4 : 1;
    }
    *to = '\0';
    return path;
}

/* `root` is the group that shows at the mount point: in a container, often the container's own. */
static int mount_quota(const char *self, const char *root, const char *point, bool version_2) {
    Path group, folder;
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (!own_group(&group, self, version_2) || strncmp(group.chars, root, hidden) != 0 ||
        (group.chars[hidden] && group.chars[hidden] != '/') ||
        !path_format(&folder, "%s%s/", point, group.chars + hidden))
        return INT_MAX;
    int least = INT_MAX;
    for (char *slash; (slash = strrchr(folder.chars + strlen(point), '/'));) {
        *slash = '\0';
        least = min_int(least, group_quota(folder.chars, version_2));
    }
    return least;
}

/* Lines are "ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE CONTROLLERS". */
static int line_quota(const char *self, char *line) {
    char *after = strstr(line, " - cgroup"), *words[5], *details[4];
    if (!after)
        return INT_MAX;
    *after++ = '\0';
    for (int i = 0; i < COUNT_OF(words); i++)
        words[i] = strsep(&line, " ");
    for (int i = 0; i < COUNT_OF(details); i++)
        details[i] = strsep(&after, " \n");
    bool version_2 = strcmp(details[1], "cgroup2") == 0;
    return words[4] && (version_2 || lists_cpu(details[3]))
               ? mount_quota(self, unescape(words[3]), unescape(words[4]), version_2)
               : INT_MAX;
}

int cgroup_processors(const char *self) {
    FILE *mounts = open_in(self, "mountinfo");
    if (!mounts)
        return INT_MAX;
    int least = INT_MAX;
    for (Path line; fgets(line.chars, sizeof line.chars, mounts);)
        least = min_int(least, line_quota(self, line.chars));
    fclose(mounts);
    return least;
}

int processor_count(void) {
    cpu_set_t mask[8]; /* the kernel refuses a mask that is smaller than its own */
    int allowed = sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask) : 1;
    return min_int(allowed, cgroup_processors("/proc/self"));
}

jf_status thread_count(int wanted, int processes, int *count) {
    if (wanted < 0 || wanted > JF_MAX_THREADS)
        return FAIL(JF_ERROR_ARGUMENT, "the number of threads is %d, not from 0 to %d", wanted,
                    JF_MAX_THREADS);
    const char *given = wanted ? NULL : environment_value("JETFUSE_THREADS");
    char *end = NULL;
    long number = given ? strtol(given, &end, 10) : wanted;
    if (given && (*end || number < 0 || number > JF_MAX_THREADS))
        return FAIL(JF_ERROR_ARGUMENT, "JETFUSE_THREADS is \"%.32s\", not a number from 0 to %d",
                    given, JF_MAX_THREADS);
    *count =
        number ? (int)number : min_int(max_int(processor_count() / processes, 1), JF_MAX_THREADS);
    return JF_OK;
}
