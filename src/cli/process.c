#include "cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t caught_signal;
static jf_ranks *ranks;
static int own_index;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void handle(int number, void (*handler)(int number)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

/* Rather than by a status, so that a shell's loop ends too. */
static void end_by_signal(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

/* Unlike SIG_IGN, this is not passed on to the compiler. */
static void do_nothing(int number) { (void)number; }

void guard_writes(void) {
    /* A file would take a closed stream's number, and get its messages. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY);
    handle(SIGPIPE, do_nothing);
    handle(SIGXFSZ, do_nothing);
}

int flush_output(void) {
    static int cause;
    if ((fflush(stdout) != 0 || ferror(stdout)) && !cause)
        cause = errno ? errno : EIO;
    return cause;
}

int finish_output(int status, bool in_a_file) {
    int cause = flush_output();
    if (!cause || (in_a_file && (cause == EPIPE || cause == EBADF || cause == EIO)))
        return status;
    if (cause == EPIPE) /* as any command ends before head(1) */
        end_by_signal(SIGPIPE);
    fprintf(stderr, "jetfuse: cannot write to standard output: %s\n", strerror(cause));
    return EXIT_FAILURE;
}

jf_status join_ranks(void) {
    jf_status status = ranks ? JF_OK : jf_ranks_open(&ranks, NULL);
    own_index = jf_ranks_index(ranks);
    return status;
}

void leave_ranks(void) {
    jf_ranks_close(ranks);
    ranks = NULL;
}

jf_ranks *process_ranks(void) { return ranks; }
bool is_first_rank(void) { return own_index == 0; }

/* A later signal ends the process at once, unless it is an echo of the first: timeout(1) signals
 * the process and then its group, and a hang-up comes from both the shell and the terminal. */
static void catch_signal(int number) {
    static double first_caught;
    if (!caught_signal) {
        first_caught = seconds_now();
        caught_signal = number;
    } else if (number != SIGHUP && seconds_now() - first_caught > 0.5) {
        end_by_signal(number);
    }
}

void catch_interruptions(void) {
    handle(SIGINT, catch_signal);
    handle(SIGTERM, catch_signal);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* as by nohup */
        handle(SIGHUP, catch_signal);
}

/* A signal that any rank has caught, or 0. */
static int interruption(void) {
    int number = caught_signal;
    return jf_ranks_largest(ranks, &number) == JF_OK ? number : caught_signal;
}

bool is_interrupted(void) { return interruption(); }

void end_if_interrupted(void) {
    int number = interruption();
    if (!number)
        return;
    flush_output();
    leave_ranks();
    end_by_signal(number);
}
