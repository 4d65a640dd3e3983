#include "module/nvrtc.h"

#ifdef CULVERT_HAVE_NVRTC

#include <culvert/nvrtc.h>

#define NVRTC_STATUS(code) CUL_STATUS(CUL_DOMAIN_NVRTC, code)

typedef CULI_VECTOR(char) characters;

static cul_status create_program(const culi_plan *plan, nvrtcProgram *program) {
    const size_t most = plan->headers.count + culi_toolkit_headers_count;
    const char **names = (const char **)calloc(2 * most, sizeof *names);
    if (names == NULL) {
        return culi_fail_host_memory();
    }
    const char **texts = names + most;
    int count = 0;
    for (size_t at = 0; at < most; at++) {
        const bool ours = at >= plan->headers.count;
        const cul_header *header =
            ours ? &culi_toolkit_headers[at - plan->headers.count] : &plan->headers.items[at];
        if (!ours || !culi_plan_has_header(plan, header->name)) {
            names[count] = header->name;
            texts[count++] = header->text;
        }
    }
    const cul_status status =
        cul_nvrtcCreateProgram(program, plan->source, plan->name, count, texts, names);
    free((void *)names);
    return status;
}

/* Reads one of the program's results, which NVRTC gives by a pair of calls. */
static cul_status read_result(nvrtcProgram program, cul_status (*get_size)(nvrtcProgram, size_t *),
                              cul_status (*get)(nvrtcProgram, char *), characters *result) {
    size_t size;
    CUL_TRY(get_size(program, &size));
    if ((result->items = calloc(size + 1, 1)) == NULL) {
        return culi_fail_host_memory();
    }
    result->count = size;
    return size == 0 ? CUL_OK : get(program, result->items);
}

static cul_status read_code(nvrtcProgram program, cul_code_kind kind, characters *code) {
    switch (kind) {
    case CUL_CODE_PTX:
        return read_result(program, cul_nvrtcGetPTXSize, cul_nvrtcGetPTX, code);
    case CUL_CODE_LTO_IR:
        return read_result(program, cul_nvrtcGetLTOIRSize, cul_nvrtcGetLTOIR, code);
    default:
        return read_result(program, cul_nvrtcGetCUBINSize, cul_nvrtcGetCUBIN, code);
    }
}

static cul_status read_names(nvrtcProgram program, const culi_plan *plan, characters *names) {
    for (size_t at = 0; at < plan->instantiation_count; at++) {
        const char *pair[2] = {plan->instantiations[at]};
        CUL_TRY(cul_nvrtcGetLoweredName(program, pair[0], &pair[1]));
        for (int half = 0; half < 2; half++) {
            const size_t size = strlen(pair[half]) + 1;
            CUL_TRY(CULI_RESERVE(*names, size));
            memcpy(names->items + names->count, pair[half], size);
            names->count += size;
        }
    }
    return CUL_OK;
}

static cul_status read_image(nvrtcProgram program, const culi_plan *plan, culi_build *build) {
    characters code = {0};
    characters names = {0};
    cul_status status = read_code(program, plan->compiled, &code);
    if (status == CUL_OK) {
        status = read_names(program, plan, &names);
    }
    if (status == CUL_OK && code.count == 0) {
        status = culi_fail(CUL_ERROR_INVALID_ARGUMENT, "with these flags NVRTC makes no code");
    }
    if (status == CUL_OK) {
        status = culi_image_create((culi_bytes){code.items, code.count},
                                   (culi_bytes){names.items, names.count},
                                   culi_bytes_of(build->log), &build->image);
    }
    free(code.items);
    free(names.items);
    return status;
}

static cul_status compile_program(nvrtcProgram program, const culi_plan *plan, culi_build *build) {
    for (size_t at = 0; at < plan->instantiation_count; at++) {
        CUL_TRY(cul_nvrtcAddNameExpression(program, plan->instantiations[at]));
    }
    const cul_status status =
        cul_nvrtcCompileProgram(program, (int)plan->flags.count, plan->flags.items);
    characters log = {0};
    if (read_result(program, cul_nvrtcGetProgramLogSize, cul_nvrtcGetProgramLog, &log) == CUL_OK) {
        culi_build_log(build, log.items);
    }
    free(log.items);
    if (status == NVRTC_STATUS(NVRTC_ERROR_COMPILATION)) {
        return culi_build_fail(build, "the source does not compile");
    }
    if (status == NVRTC_STATUS(NVRTC_ERROR_INVALID_OPTION)) {
        return culi_build_fail(build, "NVRTC refuses the flags or the architecture");
    }
    if (status != CUL_OK) {
        return culi_fail(status, "%s\n%s", culi_draft(), culi_bytes_of(build->log).data);
    }
    return read_image(program, plan, build);
}

cul_status culi_nvrtc_run(const culi_plan *plan, culi_build *build) {
    nvrtcProgram program;
    CUL_TRY(create_program(plan, &program));
    build->origin = CUL_ORIGIN_COMPILER;
    const cul_status status = compile_program(program, plan, build);
    (void)cul_nvrtcDestroyProgram(&program);
    return status;
}

cul_status culi_nvrtc_nearest(int32_t capability, int32_t *nearest) {
    int count;
    CUL_TRY(cul_nvrtcGetNumSupportedArchs(&count));
    int *known = calloc((size_t)count + 1, sizeof *known);
    if (known == NULL) {
        return culi_fail_host_memory();
    }
    const cul_status status = cul_nvrtcGetSupportedArchs(known);
    *nearest = 0;
    for (int at = 0; at < count; at++) {
        if (known[at] <= capability && known[at] > *nearest) {
            *nearest = known[at];
        }
    }
    free(known);
    return status;
}

#endif
