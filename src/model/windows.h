/* Time windows keep what they have learnt in frozen params, so that it is saved and loaded like any
 * other. Training fills them as it leaves a window. */
#ifndef JF_MODEL_WINDOWS_H
#define JF_MODEL_WINDOWS_H

#define WINDOW_NAME "window" /* the present one's number */

/* After a param's name: its numbers from the window before, and from each window that has ended. */
#define PREVIOUS_SUFFIX "_previous"
#define WINDOWS_SUFFIX "_windows"

#endif
