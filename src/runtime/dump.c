#include "runtime/dump.h"

#include "runtime/cuda/nvrtc.h"
#include "runtime/threads.h"
#include "support/error.h"

#include <fenv.h>

typedef struct {
    Arena arena;
    Request request;
    jf_dump_stage stage;
    const char *source;
    char **text;
} Dump;

static jf_status choose_target(Target *target, jf_dump_stage stage, const char *arch) {
    bool needs_gpu = stage == JF_DUMP_CUDA || stage == JF_DUMP_PTX, needs_cpu = stage == JF_DUMP_C;
    if (arch)
        TRY(target_named(target, arch));
    if (is_gpu(target) ? !needs_cpu : !needs_gpu)
        return JF_OK;
    if (arch)
        return FAIL(JF_ERROR_ARGUMENT, "%s, not for %s",
                    needs_gpu ? "CUDA and PTX are made for a GPU such as sm_86"
                              : "C is made for the cpu",
                    arch);
    return target_named(target, needs_gpu ? "sm_90" : "cpu");
}

static jf_status compile_to_ptx(void *context) {
    const Dump *dump = context;
    Nvrtc nvrtc;
    Bytes ptx;
    TRY(nvrtc_find(&nvrtc, 0));
    TRY(nvrtc_load(&nvrtc));
    TRY(nvrtc_compile(&nvrtc, &(NvrtcJob){"kernels", dump->source, dump->request.target.sm, true},
                      &ptx));
    *dump->text = ptx.data;
    return JF_OK;
}

static jf_status write_dump(void *context) {
    Dump *dump = context;
    Text text = {.arena = &dump->arena};
    module_dump(&text, &dump->request, dump->stage == JF_DUMP_PTX ? JF_DUMP_CUDA : dump->stage);
    dump->source = text_chars(&text);
    return dump->stage == JF_DUMP_PTX ? run_on_thread(compile_to_ptx, dump)
                                      : text_export(&text, dump->text);
}

jf_status dump_request(Request request, jf_dump_stage stage, const char *arch, char **text) {
    if ((unsigned)stage > JF_DUMP_MODULE)
        return FAIL(JF_ERROR_ARGUMENT, "unknown dump stage %d", stage);
    TRY(choose_target(&request.target, stage, arch));
    Dump dump = {.request = request, .stage = stage, .text = text};
    fenv_t host_mode;
    fegetenv(&host_mode);
    fesetenv(FE_DFL_ENV);
    jf_status status = arena_try(&dump.arena, write_dump, &dump);
    fesetenv(&host_mode);
    arena_free(&dump.arena);
    return status;
}
