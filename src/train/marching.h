/* Moving a program from one time window to the next. The window is a param of the program. */
#ifndef JF_TRAIN_MARCHING_H
#define JF_TRAIN_MARCHING_H

#include "runtime/program.h"

/* 0 if the graph has no windows. Fails if the param holds no window's number. */
jf_status marching_window(jf_program *program, int *window);

/* Copies the params to where jf_previous() and jf_stitch() look, and counts the window. */
jf_status marching_leave(jf_program *program, int window);

#endif
