#include "module/toolchain.h"

#ifdef CULVERT_HAVE_NVJITLINK

#include "module/cache.h"

#include <culvert/nvjitlink.h>

#include <stdio.h>

typedef struct link_job {
    culi_image *const *inputs;
    size_t count;
    CULI_VECTOR(const char *) flags;
    char architecture[32];
    bool to_ptx;
} link_job;

static cul_status plan_link(culi_architecture architecture, const cul_link_options *options,
                            link_job *job) {
    CUL_TRY(culi_check_strings(options->flags, options->flag_count, "flags"));
    if (job->count == 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "there are no images to link");
    }
    bool any_lto = false;
    bool all_lto = true;
    int32_t highest = 0;
    for (size_t at = 0; at < job->count; at++) {
        const culi_format *format = &job->inputs[at]->format;
        any_lto |= format->has_lto;
        all_lto &= format->has_lto;
        highest = format->capability > highest ? format->capability : highest;
    }
    job->to_ptx = options->output == CUL_CODE_PTX;
    if (options->output != CUL_CODE_CUBIN && !(job->to_ptx && all_lto)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "options.output must be a cubin, or PTX if all inputs are LTO-IR");
    }
    const int32_t capability = architecture.capability != 0 ? architecture.capability : highest;
    if (capability <= 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "give options.capability, such as 90 for an H100");
    }
    snprintf(job->architecture, sizeof job->architecture, "-arch=sm_%d%s", (int)capability,
             architecture.suffix);
    CUL_TRY(CULI_RESERVE(job->flags, options->flag_count + 3));
    CULI_PUSH(job->flags, job->architecture);
    if (any_lto) {
        CULI_PUSH(job->flags, "-lto");
    }
    if (job->to_ptx) {
        CULI_PUSH(job->flags, "-ptx");
    }
    for (size_t at = 0; at < options->flag_count; at++) {
        CULI_PUSH(job->flags, options->flags[at]);
    }
    return CUL_OK;
}

static culi_digest key_of(const culi_tool *tool, const link_job *job) {
    culi_hash hash;
    culi_hash_begin(&hash);
    culi_hash_add(&hash, &tool->identity, sizeof tool->identity);
    culi_hash_strings(&hash, job->flags.items, job->flags.count);
    for (size_t at = 0; at < job->count; at++) {
        culi_hash_field(&hash, job->inputs[at]->code);
        culi_hash_field(&hash, job->inputs[at]->names);
    }
    return culi_hash_end(&hash);
}

static cul_status add_inputs(nvJitLinkHandle linker, const link_job *job) {
    static const nvJitLinkInputType types[] = {[CUL_CODE_CUBIN] = NVJITLINK_INPUT_CUBIN,
                                               [CUL_CODE_PTX] = NVJITLINK_INPUT_PTX,
                                               [CUL_CODE_LTO_IR] = NVJITLINK_INPUT_LTOIR,
                                               [CUL_CODE_FATBIN] = NVJITLINK_INPUT_FATBIN};
    for (size_t at = 0; at < job->count; at++) {
        const culi_image *input = job->inputs[at];
        const bool is_text = input->format.kind == CUL_CODE_PTX;
        char name[32];
        snprintf(name, sizeof name, "input %zu", at);
        CUL_TRY(cul_nvJitLinkAddData(linker, types[input->format.kind], input->code.data,
                                     input->code.size + is_text, name));
    }
    return cul_nvJitLinkComplete(linker);
}

static void read_log(nvJitLinkHandle linker, cul_status (*get_size)(nvJitLinkHandle, size_t *),
                     cul_status (*get)(nvJitLinkHandle, char *), culi_build *build) {
    size_t size = 0;
    culi_quiet_begin();
    char *log = get_size(linker, &size) == CUL_OK && size != 0 ? calloc(size + 1, 1) : NULL;
    if (log != NULL && get(linker, log) == CUL_OK) {
        culi_build_log(build, log);
    }
    culi_quiet_end();
    free(log);
}

static cul_status read_image(nvJitLinkHandle linker, const link_job *job, culi_build *build) {
    size_t size;
    CUL_TRY(job->to_ptx ? cul_nvJitLinkGetLinkedPtxSize(linker, &size)
                        : cul_nvJitLinkGetLinkedCubinSize(linker, &size));
    size_t total = size + 1;
    for (size_t at = 0; at < job->count; at++) {
        total += job->inputs[at]->names.size;
    }
    char *code = calloc(total, 1);
    if (code == NULL) {
        return culi_fail_host_memory();
    }
    culi_bytes names = {code + size + 1, 0};
    for (size_t at = 0; at < job->count; at++) {
        memcpy(code + size + 1 + names.size, job->inputs[at]->names.data,
               job->inputs[at]->names.size);
        names.size += job->inputs[at]->names.size;
    }
    cul_status status = job->to_ptx ? cul_nvJitLinkGetLinkedPtx(linker, code)
                                    : cul_nvJitLinkGetLinkedCubin(linker, code);
    if (status == CUL_OK) {
        status = culi_image_create((culi_bytes){code, size}, names, culi_bytes_of(build->log),
                                   &build->image);
    }
    free(code);
    return status;
}

static cul_status run_linker(const link_job *job, culi_build *build) {
    nvJitLinkHandle linker = NULL;
    cul_status status = cul_nvJitLinkCreate(&linker, (uint32_t)job->flags.count, job->flags.items);
    if (linker == NULL) {
        return status == CUL_OK ? culi_fail_host_memory() : status;
    }
    if (status == CUL_OK) {
        status = add_inputs(linker, job);
    }
    read_log(linker, cul_nvJitLinkGetErrorLogSize, cul_nvJitLinkGetErrorLog, build);
    read_log(linker, cul_nvJitLinkGetInfoLogSize, cul_nvJitLinkGetInfoLog, build);
    build->origin = CUL_ORIGIN_COMPILER;
    status = status == CUL_OK ? read_image(linker, job, build)
                              : culi_build_fail(build, "the images do not link");
    culi_quiet_begin();
    (void)cul_nvJitLinkDestroy(&linker);
    culi_quiet_end();
    return status;
}

static cul_status link_cached(const link_job *job, bool uncached, culi_build *build) {
    const culi_tool *tool;
    CUL_TRY(culi_tool_get(CULI_NVJITLINK, &tool));
    const culi_digest key = key_of(tool, job);
    if (!uncached && culi_build_from_cache(build, &key)) {
        return CUL_OK;
    }
    CUL_TRY(run_linker(job, build));
    if (!uncached) {
        culi_image_cache_store(&key, build->image);
    }
    return CUL_OK;
}

cul_status culi_link_for(culi_architecture architecture, culi_image *const *inputs, size_t count,
                         const cul_link_options *options, culi_build *build) {
    link_job job = {.inputs = inputs, .count = count};
    /* The cache keeps the linker's own log, without what the compiler has put in the build's. */
    culi_build linked = {0};
    cul_status status = plan_link(architecture, options, &job);
    if (status == CUL_OK) {
        status = link_cached(&job, options->uncached, &linked);
    }
    build->image = linked.image;
    build->origin = linked.origin;
    culi_build_log(build, linked.log);
    free(linked.log);
    free((void *)job.flags.items);
    return status;
}

#else

cul_status culi_link_for(culi_architecture architecture, culi_image *const *inputs, size_t count,
                         const cul_link_options *options, culi_build *build) {
    (void)architecture, (void)inputs, (void)count, (void)options, (void)build;
    return culi_fail(CUL_ERROR_UNSUPPORTED, "Culvert was built without nvJitLink.h");
}

#endif
