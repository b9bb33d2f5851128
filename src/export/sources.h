/* The texts of an export's files. */
#ifndef JF_EXPORT_SOURCES_H
#define JF_EXPORT_SOURCES_H

#include "export/statements.h"

/* ---- sources.c ---- */

void write_source(Text *text, const Interface *interface, const Statements *statements);
void write_header(Text *text, const Interface *interface, const Statements *statements);

/* ---- fortran.c ---- */

void write_fortran_module(Text *text, const Interface *interface);

#endif
