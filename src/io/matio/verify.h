/* matio trusts its input: it returns what it has of a file that is cut short, and ignores
 * checksums. So the framing of a version 5 to 7 file is checked before matio sees it. */
#ifndef JF_IO_MATIO_VERIFY_H
#define JF_IO_MATIO_VERIFY_H

#include "io/formats.h"

enum { MAT_HEADER_SIZE = 128 };

/* Versions 6 and 7 have its header too. */
bool mat_is_version_5(const Bytes *head);

/* Checks the loaded file and counts its variables. Objects such as strings and tables, which matio
 * gives no name, are entered here, so that asking for one is an error. */
jf_status mat_verify(Reading *reading, size_t *count);

#endif
