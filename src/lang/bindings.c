/* The variables of loops and comprehensions, which hide the file's names while they last. */
#include "lang/builtins.h"
#include "lang/lexer.h"
#include "lang/names.h"

#include <string.h>

Targets parse_targets(Reader *r) {
    Token names[JF_MAX_PARAMETERS];
    int count = 0;
    do {
        if (count == JF_MAX_PARAMETERS)
            reader_fail(r, JF_ERROR_LIMIT, r->cursor.token.at, "more than %d names are unpacked",
                        JF_MAX_PARAMETERS);
        names[count++] = token_expect_name(r, "a name");
    } while (token_accept(r, ",") && !token_is(r->cursor.token, "="));
    Token *kept = reader_alloc(r, (size_t)count, sizeof *kept);
    return (Targets){memcpy(kept, names, (size_t)count * sizeof *kept), count};
}

Binding *bind_targets(Reader *r, Targets targets) {
    Binding *bindings = reader_alloc(r, (size_t)targets.count, sizeof *bindings);
    for (int i = 0; i < targets.count; i++) {
        bindings[i] = (Binding){targets.names[i], .outer = r->bindings};
        r->bindings = &bindings[i];
    }
    return bindings;
}

void assign_targets(Reader *r, Binding *bindings, int count, Item element) {
    const Item *items = count == 1 ? &element : item_unpack(r, element, count);
    for (int i = 0; i < count; i++)
        bindings[i].item = items[i];
}
