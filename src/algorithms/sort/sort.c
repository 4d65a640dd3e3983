/* The public calls: their checks, and the choice of a planner. */
#include "algorithms/sort/job.h"

#include <culvert/sort.h>

#include <inttypes.h>

/* The spans of a call. Those that it does not have stay NULL. */
typedef struct call_spans {
    const cul_span *keys_out, *keys_in, *values_out, *values_in;
    const cul_span *second_keys, *second_values;
    const cul_span *indices_out, *offsets;
} call_spans;

static cul_status get_keys(culi_op *op, const cul_span *span, const char *name,
                           culi_sort_job *job) {
    culi_array *keys = &job->keys.in;
    CUL_TRY(culi_array_get(op, *span, name, keys));
    if (keys->count > CULI_SORT_MAX_COUNT) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "%s has %" PRIu64 " elements, but the limit is 2^35", name, keys->count);
    }
    return CUL_OK;
}

static cul_status get_like(culi_op *op, const cul_span *span, const char *name,
                           const culi_array *like, culi_array *array) {
    CUL_TRY(culi_array_get(op, *span, name, array));
    return culi_check_same_type(array, like);
}

static cul_status check_overlaps(const culi_sort_job *job, bool may_be_in_place) {
    const culi_sort_data *columns[] = {&job->keys, &job->values};
    CUL_TRY(culi_check_apart(&job->keys.out, &job->values.out));
    for (int i = 0; i < 2; i++) {
        const culi_array *out = &columns[i]->out;
        CUL_TRY(may_be_in_place ? culi_check_in_place_or_apart(out, &columns[i]->in)
                                : culi_check_apart(out, &columns[i]->in));
        const culi_array *others[] = {&columns[1 - i]->in, &job->keys.second, &job->values.second,
                                      &job->offsets};
        for (size_t j = 0; j < sizeof others / sizeof *others; j++) {
            CUL_TRY(culi_check_apart(out, others[j]));
        }
    }
    return CUL_OK;
}

static cul_status check_order(const culi_sort_job *job) {
    return job->comparator != NULL ? CUL_OK
                                   : culi_check_number(&job->keys.in, "give options.comparator");
}

static cul_status get_offsets(culi_op *op, const cul_span *offsets, culi_sort_job *job) {
    if (job->comparator != NULL) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "a segmented sort takes no comparator; use cul_sort() with one that "
                         "compares the segments first");
    }
    CUL_TRY(culi_check_number(&job->keys.in, NULL));
    CUL_TRY(culi_array_get_indices(op, *offsets, "offsets", job->keys.in.count, &job->offsets));
    if (job->offsets.count == 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "offsets is empty, but needs one more element than there are segments");
    }
    return CUL_OK;
}

static cul_status sort(culi_op *op, const call_spans *call, culi_sort_job *job) {
    CUL_TRY(get_keys(op, call->keys_in, call->keys_out != NULL ? "keys_in" : "keys", job));
    const culi_array *keys = &job->keys.in;
    if (call->offsets != NULL) {
        CUL_TRY(get_offsets(op, call->offsets, job));
    }
    CUL_TRY(check_order(job));
    if (call->keys_out != NULL) {
        CUL_TRY(get_like(op, call->keys_out, "keys_out", keys, &job->keys.out));
        CUL_TRY(culi_check_same_count(&job->keys.out, keys));
    } else {
        CUL_TRY(culi_array_get_indices(op, *call->indices_out, "indices_out",
                                       culi_max(keys->count, 1) - 1, &job->values.out));
    }
    if (call->values_in != NULL) {
        CUL_TRY(culi_array_get(op, *call->values_in, "values_in", &job->values.in));
        CUL_TRY(culi_check_same_count(&job->values.in, keys));
        CUL_TRY(get_like(op, call->values_out, "values_out", &job->values.in, &job->values.out));
    }
    if (culi_sort_has_values(job)) {
        CUL_TRY(culi_check_same_count(&job->values.out, keys));
    }
    CUL_TRY(check_overlaps(job, true));
    if (keys->count == 0) {
        return CUL_OK;
    }
    return job->comparator != NULL ? culi_sort_by_merging(op, job) : culi_sort_numbers(op, job);
}

static cul_status merge(culi_op *op, const call_spans *call, culi_sort_job *job) {
    const bool pairs = call->values_in != NULL;
    culi_sort_data *keys = &job->keys;
    culi_sort_data *values = &job->values;
    CUL_TRY(get_keys(op, call->keys_in, pairs ? "first_keys" : "first", job));
    CUL_TRY(check_order(job));
    CUL_TRY(get_like(op, call->second_keys, pairs ? "second_keys" : "second", &keys->in,
                     &keys->second));
    CUL_TRY(get_like(op, call->keys_out, "keys_out", &keys->in, &keys->out));
    CUL_TRY(culi_check_count(&keys->out, keys->in.count + keys->second.count));
    if (pairs) {
        CUL_TRY(culi_array_get(op, *call->values_in, "first_values", &values->in));
        CUL_TRY(get_like(op, call->second_values, "second_values", &values->in, &values->second));
        CUL_TRY(get_like(op, call->values_out, "values_out", &values->in, &values->out));
        CUL_TRY(culi_check_same_count(&values->in, &keys->in));
        CUL_TRY(culi_check_same_count(&values->second, &keys->second));
        CUL_TRY(culi_check_same_count(&values->out, &keys->out));
    }
    CUL_TRY(check_overlaps(job, false));
    return keys->out.count == 0 ? CUL_OK : culi_sort_merge(op, job);
}

static cul_status top_k(culi_op *op, const call_spans *call, culi_sort_job *job) {
    const bool has_keys = !culi_span_is_absent(*call->keys_out);
    const bool has_indices = !culi_span_is_absent(*call->indices_out);
    if (!has_keys && !has_indices) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "keys_out and indices_out are both left out");
    }
    CUL_TRY(get_keys(op, call->keys_in, "keys_in", job));
    const culi_array *keys = &job->keys.in;
    CUL_TRY(culi_check_number(keys, NULL));
    if (has_keys) {
        CUL_TRY(get_like(op, call->keys_out, "keys_out", keys, &job->keys.out));
    }
    if (has_indices) {
        CUL_TRY(culi_array_get_indices(op, *call->indices_out, "indices_out", keys->count,
                                       &job->values.out));
    }
    const culi_array *out = has_keys ? &job->keys.out : &job->values.out;
    if (has_indices) {
        CUL_TRY(culi_check_same_count(&job->values.out, out));
    }
    if (out->count > keys->count) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%s has %" PRIu64 " elements, but keys_in has only %" PRIu64, out->name,
                         out->count, keys->count);
    }
    CUL_TRY(check_overlaps(job, false));
    return out->count == 0 ? CUL_OK : culi_sort_top(op, job, out->count);
}

typedef cul_status (*call_body)(culi_op *op, const call_spans *call, culi_sort_job *job);

static cul_status run(cul_stream stream, call_body action, const call_spans *call,
                      culi_sort_job job) {
    culi_op op;
    job.stream = stream;
    CUL_TRY(culi_op_begin(&op, stream));
    return culi_op_end(&op, action(&op, call, &job));
}

static cul_status run_ordered(cul_stream stream, call_body action, call_spans call,
                              const cul_sort_options *options) {
    cul_sort_options ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, options));
    return run(stream, action, &call,
               (culi_sort_job){.descending = ours.descending, .comparator = ours.comparator});
}

static cul_status run_top_k(cul_stream stream, call_spans call, const cul_top_k_options *options) {
    cul_top_k_options ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, options));
    return run(stream, top_k, &call, (culi_sort_job){.descending = !ours.smallest});
}

cul_status cul_sort(cul_stream stream, cul_span keys_out, cul_span keys_in,
                    const cul_sort_options *options) {
    const call_spans call = {.keys_out = &keys_out, .keys_in = &keys_in};
    return CULI_CALL(run_ordered(stream, sort, call, options));
}

cul_status cul_sort_pairs(cul_stream stream, cul_span keys_out, cul_span values_out,
                          cul_span keys_in, cul_span values_in, const cul_sort_options *options) {
    const call_spans call = {.keys_out = &keys_out,
                             .keys_in = &keys_in,
                             .values_out = &values_out,
                             .values_in = &values_in};
    return CULI_CALL(run_ordered(stream, sort, call, options));
}

cul_status cul_argsort(cul_stream stream, cul_span indices_out, cul_span keys,
                       const cul_sort_options *options) {
    const call_spans call = {.indices_out = &indices_out, .keys_in = &keys};
    return CULI_CALL(run_ordered(stream, sort, call, options));
}

cul_status cul_segmented_sort(cul_stream stream, cul_span keys_out, cul_span keys_in,
                              cul_span offsets, const cul_sort_options *options) {
    const call_spans call = {.keys_out = &keys_out, .keys_in = &keys_in, .offsets = &offsets};
    return CULI_CALL(run_ordered(stream, sort, call, options));
}

cul_status cul_segmented_sort_pairs(cul_stream stream, cul_span keys_out, cul_span values_out,
                                    cul_span keys_in, cul_span values_in, cul_span offsets,
                                    const cul_sort_options *options) {
    const call_spans call = {.keys_out = &keys_out,
                             .keys_in = &keys_in,
                             .values_out = &values_out,
                             .values_in = &values_in,
                             .offsets = &offsets};
    return CULI_CALL(run_ordered(stream, sort, call, options));
}

cul_status cul_merge(cul_stream stream, cul_span keys_out, cul_span first, cul_span second,
                     const cul_sort_options *options) {
    const call_spans call = {.keys_out = &keys_out, .keys_in = &first, .second_keys = &second};
    return CULI_CALL(run_ordered(stream, merge, call, options));
}

cul_status cul_merge_pairs(cul_stream stream, cul_span keys_out, cul_span values_out,
                           cul_span first_keys, cul_span first_values, cul_span second_keys,
                           cul_span second_values, const cul_sort_options *options) {
    const call_spans call = {.keys_out = &keys_out,
                             .keys_in = &first_keys,
                             .values_out = &values_out,
                             .values_in = &first_values,
                             .second_keys = &second_keys,
                             .second_values = &second_values};
    return CULI_CALL(run_ordered(stream, merge, call, options));
}

cul_status cul_top_k(cul_stream stream, cul_span keys_out, cul_span indices_out, cul_span keys_in,
                     const cul_top_k_options *options) {
    const call_spans call = {
        .keys_out = &keys_out, .keys_in = &keys_in, .indices_out = &indices_out};
    return CULI_CALL(run_top_k(stream, call, options));
}
