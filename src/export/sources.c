#include "export/sources.h"

#include "support/convert.h"
#include "support/integer.h"

#include <inttypes.h>
#include <string.h>

enum {
    WIDEST_VECTOR = 64,      /* bytes */
    MOST_STRIPS = 3,         /* which, by four columns, fill 16 registers */
    MOST_STACK = 1 << 20,    /* bytes */
    MOST_UNROLLED = 1 << 14, /* operations; beyond, nvcc takes long and registers spill anyway */
    THREADS = 128
};

typedef struct {
    Text *text;
    const Interface *interface;
    const Statements *statements;
    const char *name;
    bool is_cuda;
} File;

static File file_of(Text *text, const Interface *interface, const Statements *statements) {
    return (File){text, interface, statements, interface->options.name,
                  interface->options.target == JF_EXPORT_CUDA};
}

/* An odd length keeps the strips from meeting in the cache. */
static int64_t work_length(const File *file) { return file->statements->work | 1; }

/* How many rows share the stack. */
typedef struct {
    bool has_vectors;
    int strips;
    int64_t stack_bytes;
} Batch;

static Batch choose_batch(const File *file) {
    int64_t element = (int64_t)jf_dtype_size(file->interface->dtype);
    int64_t row = work_length(file) * element + file->statements->integer_work * 8;
    int64_t strip = row * (WIDEST_VECTOR / element);
    if (file->is_cuda || strip > MOST_STACK)
        return (Batch){false, 1, row};
    int strips = MOST_STRIPS * strip <= MOST_STACK ? MOST_STRIPS : 1;
    return (Batch){true, strips, strips * strip};
}

/* As ", const float *x, float *u", or ", x, u". */
static const char *list_ports(const File *file, bool with_types) {
    Text text = {file->text->arena};
    for (int i = 0; i < file->interface->ports.count; i++) {
        Port port = file->interface->ports.items[i];
        text_printf(&text, ", ");
        if (with_types)
            text_printf(&text, "%s%s *", port.is_output ? "" : "const ",
                        element_type(file->interface, port.value));
        text_printf(&text, "%s", file->statements->port_names[i]);
    }
    return text_chars(&text);
}

static const char *main_head(const File *file) {
    return arena_printf(file->text->arena, "%s %s(int64_t rows%s%s)",
                        file->is_cuda ? "int" : "void", file->name, list_ports(file, true),
                        file->is_cuda ? ", void *stream" : "");
}

static const char *point_head(const File *file) {
    return arena_printf(file->text->arena, "__device__ void %s_point(%s)", file->name,
                        list_ports(file, true) + strlen(", "));
}

static bool has_result_without_rows(const File *file) {
    FOR_EACH (port, file->interface->ports)
        if (port->is_output && row_axis(file->interface, port->value) == NO_AXIS)
            return true;
    return false;
}

static void write_wrapped(const File *file, const char *format, const char *head) {
    text_append_wrapped(file->text, arena_printf(file->text->arena, format, head));
}

/* ---- The source ---- */

static void write_routine(const File *file) {
    const Statements *statements = file->statements;
    Text *text = file->text;
    text_printf(text, "\n// ---- What is built in ----\n\n%s", statements->constants);
    text_printf(text,
                "// ---- The routine, for `strips` times LANES rows from `first` on ----\n\n");
    write_wrapped(file, "OUTLINED void jf_routine(int64_t first, int strips, int64_t rows%s) {\n",
                  list_ports(file, true));
    if (statements->work)
        text_printf(text, "    vec work[STRIPS * WORK];\n");
    if (statements->integer_work)
        text_printf(text, "    ivec integer_work[STRIPS * INTEGER_WORK];\n");
    text_printf(text, "    (void)rows");
    for (int i = 0; !file->interface->ports.items[i].is_output; i++)
        text_printf(text, ", (void)%s", statements->port_names[i]);
    text_printf(text, ";\n");
    text_append_wrapped(text, statements->code);
    text_printf(text, "}\n");
}

static void write_common_part(const File *file, Batch batch) {
    const Statements *statements = file->statements;
    text_printf(file->text,
                "\nenum { STRIPS = %d, WORK = %" PRId64 ", INTEGER_WORK = %" PRId64 " };\n",
                batch.strips, work_length(file), statements->integer_work);
    library_define(&statements->helpers->common, file->text,
                   arena_printf(file->text->arena, "%s %s", statements->integer_work ? "ivec" : "",
                                statements->code));
    write_routine(file);
}

/* The functions on vectors round by adding large numbers, which -ffast-math would undo. */
static const char C_START[] = "#if defined __clang__\n"
                              "#pragma float_control(precise, on)\n"
                              "#pragma clang fp contract(off)\n"
                              "#elif defined __GNUC__ && !defined __NVCOMPILER\n"
                              "#pragma GCC optimize(\"no-fast-math\", \"no-math-errno\", "
                              "\"fp-contract=off\")\n"
                              "#endif\n"
                              "#ifdef __GNUC__\n"
                              "#pragma GCC diagnostic ignored \"-Wtautological-compare\"\n"
                              "#pragma GCC diagnostic ignored \"-Wunused-function\"\n"
                              "#endif\n\n"
                              "#include <math.h>\n#include <stdbool.h>\n";

static void write_c(const File *file) {
    const Helpers *helpers = file->statements->helpers;
    Text *text = file->text;
    Batch batch = choose_batch(file);
    bool is_single = file->interface->dtype == JF_F32;
    text_printf(text, "%s\ntypedef %s real;\n#define REAL_BYTES %d\n\n// ---- Helpers ----\n",
                C_START, is_single ? "float" : "double", is_single ? 4 : 8);
    if (batch.has_vectors) {
        text_printf(text, "\n#if defined __GNUC__ && !defined __NVCOMPILER && "
                          "!defined __INTEL_COMPILER && \\\n    !defined JF_STANDARD_C\n");
        library_define(&helpers->vectors, text, text_chars(&helpers->needs));
        text_printf(text, "\n#else\n");
    }
    library_define(&helpers->numbers, text, text_chars(&helpers->needs));
    text_printf(text, "%s", batch.has_vectors ? "\n#endif\n" : "");
    write_common_part(file, batch);
    write_wrapped(file, "\n%s {\n", main_head(file));
    text_printf(
        text,
        "    for (int64_t first = 0; first < rows%s; first += STRIPS * LANES) {\n"
        "        const int strips = rows - first >= STRIPS * LANES ? STRIPS\n"
        "                           : rows > first ? (int)(rows - first - 1) / LANES + 1 : 1;\n",
        has_result_without_rows(file) ? " || first == 0" : "");
    write_wrapped(file, "        jf_routine(first, strips, rows%s);\n    }\n}\n",
                  list_ports(file, false));
}

static void write_cuda(const File *file) {
    static const char *const macros[] = {"INLINE",   "OUTLINED", "SCALAR",
                                         "UNROLLED", "LANE",     "LOOP"};
    const Helpers *helpers = file->statements->helpers;
    Text *text = file->text;
    const char *name = file->name, *arguments = list_ports(file, false);
    const char *inner = arena_printf(text->arena, "jf_%s", name);
    text_printf(text, "#include <cuda_runtime.h>\n#include <math.h>\n\n"
                      "// This file may be included in another, whose names it leaves alone.\n");
    for (int i = 0; i < COUNT_OF(macros); i++)
        text_printf(text, "#pragma push_macro(\"%s\")\n#undef %s\n", macros[i], macros[i]);
    text_printf(text, "#pragma nv_diagnostic push\n#pragma nv_diag_suppress 177 // unused\n");
    text_printf(text, "\nnamespace %s {\n\ntypedef %s real;\n\n// ---- Helpers ----\n\n", inner,
                file->interface->dtype == JF_F32 ? "float" : "double");
    text_printf(text, "#define LOOP%s\n",
                file->statements->operations <= MOST_UNROLLED ? " _Pragma(\"unroll\")" : "");
    library_define(&helpers->numbers, text, text_chars(&helpers->needs));
    write_common_part(file, choose_batch(file));

    const char *or_first = has_result_without_rows(file) ? " || first == 0" : "";
    write_wrapped(file, "\n__global__ void jf_kernel(int64_t rows%s) {\n", list_ports(file, true));
    text_printf(text,
                "    const int64_t first = blockIdx.x * (int64_t)blockDim.x + threadIdx.x;\n"
                "    if (first < rows%s)\n",
                or_first);
    write_wrapped(file, "        jf_routine(first, 1, rows%s);\n}\n", arguments);
    text_printf(text, "\n} // namespace %s\n\n#pragma nv_diagnostic pop\n", inner);
    for (int i = 0; i < COUNT_OF(macros); i++)
        text_printf(text, "#undef %s\n#pragma pop_macro(\"%s\")\n", macros[i], macros[i]);

    write_wrapped(file, "\n%s {\n", point_head(file));
    text_printf(text, "    %s::jf_routine(0, 1, 1%s);\n}\n", inner, arguments);
    write_wrapped(file, "\n%s {\n", main_head(file));
    if (!*or_first)
        text_printf(text, "    if (rows <= 0)\n        return cudaSuccess;\n");
    text_printf(text,
                "    const unsigned jf_blocks = rows > 0 ? (unsigned)((rows - 1) / %d + 1) : 1;\n"
                "    %s::jf_kernel<<<jf_blocks, %d, 0, (cudaStream_t)stream>>>(rows%s);\n"
                "    return cudaGetLastError();\n}\n",
                THREADS, inner, THREADS, arguments);
}

void write_source(Text *text, const Interface *interface, const Statements *statements) {
    File file = file_of(text, interface, statements);
    text_printf(text, "// Exported by jetfuse %s, in %s.\n#include \"%s.h\"\n\n", jf_version(),
                dtype_name(interface->dtype), file.name);
    (file.is_cuda ? write_cuda : write_c)(&file);
}

/* ---- The header ---- */

static void describe_ports(const File *file) {
    const Interface *interface = file->interface;
    for (int i = 0; i < interface->ports.count; i++) {
        Port port = interface->ports.items[i];
        RowShape shape = row_shape(interface, port.value);
        text_printf(file->text, " *   %-4s%s[", port.is_output ? "out" : "in",
                    file->statements->port_names[i]);
        for (int axis = 0; axis < shape.rank; axis++) {
            bool is_rows = axis == row_axis(interface, port.value);
            text_printf(file->text, "%s%s", axis ? ", " : "", is_rows ? "rows" : "");
            if (!is_rows || shape.lengths[axis] != 1)
                text_printf(file->text, "%s%" PRId64, is_rows ? " * " : "", shape.lengths[axis]);
        }
        text_printf(file->text, "%s]\n", shape.rank ? "" : "1");
    }
}

void write_header(Text *text, const Interface *interface, const Statements *statements) {
    File file = file_of(text, interface, statements);
    text_printf(
        text,
        "/* Exported by jetfuse %s. */\n#ifndef JF_EXPORTED_%s_H\n#define JF_EXPORTED_%s_H\n"
        "\n#include <stdint.h>\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
        "/* Arrays are dense and row-major:\n",
        jf_version(), file.name, file.name);
    describe_ports(&file);
    if (file.is_cuda)
        text_printf(text, " * They are in the GPU's memory. This queues a kernel on `stream`, a "
                          "cudaStream_t, and returns\n * a cudaError_t. */\n");
    else
        text_printf(text,
                    " * Any number of threads may call it at once. It allocates nothing, and its "
                    "arrays take\n * at most %" PRId64 " KiB of stack. */\n",
                    (choose_batch(&file).stack_bytes + 1023) / 1024);
    write_wrapped(&file, "%s;\n", main_head(&file));
    if (file.is_cuda) {
        text_printf(text,
                    "\n#ifdef __CUDACC__\n/* One row, for a kernel of your own. Include %s.cu in "
                    "its file, or link with -rdc=true. */\n",
                    file.name);
        write_wrapped(&file, "%s;\n#endif\n", point_head(&file));
    }
    text_printf(text, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}
