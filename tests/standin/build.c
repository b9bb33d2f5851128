#include "standin.h"

#include "runtime/cpu/process.h"
#include "support/error.h"
#include "support/integer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 48, SECONDS = 900 };

#define FLAGS                                                                                 \
    "-x c++ -std=c++17 -shared -fPIC -pipe -w -fvisibility=hidden -fno-exceptions -fno-rtti " \
    "-fno-threadsafe-statics -fno-strict-aliasing -fno-math-errno -ffp-contract=off " KERNEL_FLAGS

static Hash128 chain_text(Hash128 hash, const char *text) {
    return hash128_chain(hash, text, strlen(text));
}

static jf_status hash_inputs(const char *flags, const char *text, Hash128 *key) {
    static const char *const headers[] = {SHIM_DIR "/shim.h", SHIM_DIR "/machine.h",
                                          SHIM_DIR "/hardware.h", SHIM_DIR "/halves.h"};
    *key = chain_text(chain_text(chain_text((Hash128){0}, HOST_COMPILER), flags), text);
    for (int i = 0; i < COUNT_OF(headers); i++) {
        Bytes header;
        if (!read_file(headers[i], &header))
            return FAIL(JF_ERROR_IO, "cannot read %s", headers[i]);
        *key = chain_text(*key, header.data);
        free(header.data);
    }
    return JF_OK;
}

/* The source stays beside the library, for the reports of sanitizers to point into. */
static jf_status compile(char *flags, const char *text, const char *stem, const char *library) {
    Path source, draft;
    path_format(&source, "%s.cu", stem);
    path_format(&draft, "%s.%d", stem, (int)gettid());
    if (!write_file(draft.chars, text, strlen(text)) || rename(draft.chars, source.chars) != 0)
        return FAIL(JF_ERROR_IO, "cannot write %s", source.chars);
    const char *arguments[MAX_ARGUMENTS] = {HOST_COMPILER, "-include", SHIM_DIR "/shim.h", "-o",
                                            draft.chars};
    int count = 5;
    for (const char *flag; count < MAX_ARGUMENTS - 3 && (flag = strsep(&flags, " "));)
        arguments[count++] = flag;
    arguments[count++] = source.chars;
    arguments[count] = "-lm";
    Outcome outcome;
    TRY(process_run(arguments, SECONDS, &outcome));
    return !outcome.failed && rename(draft.chars, library) == 0
               ? JF_OK
               : FAIL(JF_ERROR_COMPILE, "%s", outcome.output);
}

static jf_status find_or_compile(const char *text, Path *library) {
    const char *folder = environment_value("STANDIN_CACHE");
    const char *optimize = environment_value("STANDIN_OPTIMIZE");
    char flags[512];
    snprintf(flags, sizeof flags, "%s %s", FLAGS, optimize ? optimize : "-O1");
    folder = folder ? folder : CACHE_DIR;
    Hash128 key;
    TRY(hash_inputs(flags, text, &key));
    Path stem;
    path_format(&stem, "%s/%016" PRIx64 "%016" PRIx64, folder, key.high, key.low);
    path_format(library, "%s.so", stem.chars);
    if (access(library->chars, R_OK) == 0)
        return JF_OK;
    make_folders(folder, 0700);
    return compile(flags, text, stem.chars, library->chars);
}

/* Blanks the generated definitions that hardware.h replaces. Lines keep their numbers. */
static void blank_hardware(char *text) {
    char *helpers = strstr(text, "// ---- Helpers"), *shared = strstr(text, "extern __shared__");
    if (helpers && shared)
        memset(shared, ' ', strcspn(shared, "\n"));
    for (char *start = helpers, *end; start; start = *end ? end + 2 : NULL) {
        end = strstr(start, "\n\n") ? strstr(start, "\n\n") : strchr(start, '\0');
        size_t length = (size_t)(end - start);
        if (memmem(start, length, " asm(", 5) || memmem(start, length, " asm volatile(", 14))
            for (char *at = start; at < end; at++)
                if (*at != '\n')
                    *at = ' ';
    }
}

jf_status build_for_host(const char *name, const char *source, Path *library) {
    char *text;
    if (asprintf(&text, "%s\nSHIM_EXPORT(%s)\n", source, name) < 0)
        return FAIL_MEMORY();
    blank_hardware(text);
    jf_status status = find_or_compile(text, library);
    free(text);
    return status;
}
