/* Hints for the words of NumPy, PyTorch and Python that this language lacks. Without them, the
 * nearest spelling would be offered: arctan for arcsin, and minimize for maximize. */
#ifndef JF_LANG_FOREIGN_H
#define JF_LANG_FOREIGN_H

#include "lang/reader.h"

/* Each is NULL for a word that it does not know. */
const char *foreign_function_hint(Reader *r, Token name);
const char *foreign_value_hint(Token name);
const char *foreign_statement_hint(Token word);

#endif
