#include "module/compile.h"

#ifdef CULVERT_HAVE_NVRTC

#include "base/argument.h"
#include "module/cache.h"
#include "module/key.h"
#include "module/nvrtc.h"
#include "module/unmark.h"

/* The log quotes each line that it blames, below the file's name. */
static cul_status explain_failure(const culi_build *build) {
    const char *log = culi_bytes_of(build->log).data;
    const bool wide = strstr(log, "\n  \xFF\xFE") != NULL || strstr(log, "\n  \xFE\xFF") != NULL;
    if (wide || strstr(log, "\n  \xEF\xBB\xBF") != NULL) {
        return culi_fail(
            CUL_ERROR_COMPILE, "a file %s; save it as UTF-8 without a byte order mark. For now %s",
            wide ? "is UTF-16" : "has a byte order mark where NVRTC cannot be spared it",
            culi_draft());
    }
    return CUL_ERROR_COMPILE;
}

/* Only a failure is worth the search for byte order marks, since each one causes one. */
static cul_status run_compiler(const culi_plan *plan, culi_build *build) {
    cul_status status = culi_nvrtc_run(plan, build);
    if (status != CUL_ERROR_COMPILE) {
        return status;
    }
    culi_plan unmarked = {0};
    const cul_status planned = culi_plan_unmark(plan, &unmarked);
    if (planned != CUL_OK) {
        status = planned;
    } else if (unmarked.source != NULL) {
        culi_build_end(build, NULL);
        status = culi_nvrtc_run(&unmarked, build);
    }
    culi_plan_free(&unmarked);
    return status == CUL_ERROR_COMPILE ? explain_failure(build) : status;
}

static cul_status compile_plan(const culi_tool *nvrtc, const culi_plan *plan, culi_build *build) {
    const culi_key key = plan->cacheable ? culi_key_of(nvrtc, plan) : (culi_key){0};
    if (key.complete && culi_build_from_cache(build, &key.digest)) {
        return CUL_OK;
    }
    CUL_TRY(run_compiler(plan, build));
    if (key.complete) {
        /* If a file was saved meanwhile, there is no telling which version NVRTC read. */
        const culi_key after = culi_key_of(nvrtc, plan);
        if (culi_digests_equal(&after.stamp, &key.stamp) &&
            culi_digests_equal(&after.digest, &key.digest)) {
            culi_image_cache_store(&key.digest, build->image);
        }
    }
    return CUL_OK;
}

static cul_status add_input(culi_images *inputs, culi_image *image) {
    CUL_TRY(CULI_RESERVE(*inputs, 1));
    CULI_PUSH(*inputs, culi_image_ref(image));
    return CUL_OK;
}

static cul_status link_build(const culi_plan *plan, const cul_compile_options *options,
                             culi_image *const *more, size_t more_count, culi_build *build) {
    culi_images inputs = {0};
    cul_status status = add_input(&inputs, build->image);
    culi_image_unref(build->image);
    build->image = NULL;
    for (size_t at = 0; at < more_count && status == CUL_OK; at++) {
        status = add_input(&inputs, more[at]);
    }
    if (status == CUL_OK) {
        status = culi_images_get(options->link, options->link_count, "options.link", &inputs);
    }
    if (status == CUL_OK) {
        const cul_origin compiled = build->origin;
        const cul_link_options link = {.uncached = options->uncached, .output = plan->output};
        status = culi_link_for(plan->architecture, inputs.items, inputs.count, &link, build);
        build->origin = compiled == CUL_ORIGIN_COMPILER ? compiled : build->origin;
    }
    culi_images_free(&inputs);
    return status;
}

cul_status culi_compile(const char *source, const cul_compile_options *options,
                        culi_image *const *more, size_t more_count, culi_build *build) {
    CULI_REQUIRE(source);
    const culi_tool *nvrtc;
    CUL_TRY(culi_tool_get(CULI_NVRTC, &nvrtc));
    const bool linked = more_count != 0 || options->link_count != 0;
    culi_plan plan = {0};
    cul_status status = culi_plan_make(nvrtc, source, options, linked, &plan);
    if (status == CUL_OK) {
        status = compile_plan(nvrtc, &plan, build);
    }
    if (status == CUL_OK && linked) {
        status = link_build(&plan, options, more, more_count, build);
    }
    culi_plan_free(&plan);
    return status;
}

cul_status culi_compile_aim(int32_t capability, cul_compile_options *options) {
    if (options->capability != 0) {
        return CUL_OK;
    }
    CUL_TRY(culi_nvrtc_nearest(capability, &options->capability));
    if (options->capability == 0) {
        return culi_fail(CUL_ERROR_UNSUPPORTED,
                         "this release of NVRTC no longer compiles for sm_%d; use an older one",
                         (int)capability);
    }
    if (options->capability != capability && options->output == CUL_CODE_CUBIN) {
        options->output = CUL_CODE_PTX;
        options->specific = false;
    }
    return CUL_OK;
}

#else

static cul_status fail_unbuilt(void) {
    return culi_fail(CUL_ERROR_UNSUPPORTED, "Culvert was built without nvrtc.h");
}

cul_status culi_compile(const char *source, const cul_compile_options *options,
                        culi_image *const *more, size_t more_count, culi_build *build) {
    (void)source, (void)options, (void)more, (void)more_count, (void)build;
    return fail_unbuilt();
}

cul_status culi_compile_aim(int32_t capability, cul_compile_options *options) {
    (void)capability, (void)options;
    return fail_unbuilt();
}

#endif
