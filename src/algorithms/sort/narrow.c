/* Plans the radix sort of keys of one or two bytes. */
#include "algorithms/sort/numbers.h"

cul_status culi_sort_narrow(culi_op *op, const culi_sort_job *job, culi_number_plan *plan) {
    culi_sort_arguments *a = &plan->arguments;
    const size_t element = a->columns[0].size + a->columns[1].size;
    const unsigned most = culi_min((plan->limit - CULI_SORT_NARROW_TILE_AT) / element /
                                       CULI_SORT_GRAIN * CULI_SORT_GRAIN,
                                   (size_t)CULI_SORT_NARROW_ROWS * CULI_SORT_THREADS);
    const unsigned blocks = culi_min(plan->blocks, CULI_SORT_NARROW_BLOCKS);
    a->tile = culi_sort_even_part(a->count, 100, blocks, most);
    a->root_tiles = culi_div_up(a->count, a->tile);
    /* Two bytes go there and back. One byte in place starts from a copy. */
    const culi_sort_data *data[] = {&job->keys, &job->values};
    const bool one_pass = a->columns[0].size == 1;
    culi_sort_scratch_part parts[5] = {
        {&a->tables[0], (size_t)a->root_tiles * CULI_SORT_NARROW_DIGITS * sizeof(uint32_t)},
        {&a->tables[1], (size_t)blocks * CULI_SORT_NARROW_DIGITS * sizeof(uint64_t)},
        {&a->sums, CULI_SORT_NARROW_DIGITS * sizeof(uint64_t)}};
    for (int i = 0; i < 2; i++) {
        const bool needed = !one_pass || culi_sort_is_in_place(data[i]);
        parts[3 + i] = (culi_sort_scratch_part){&a->columns[i].places[CULI_SORT_SCRATCH],
                                                needed ? a->count * a->columns[i].size : 0};
    }
    CUL_TRY(culi_sort_take_parts(op, parts, sizeof parts / sizeof *parts));
    CUL_TRY(culi_sort_control_for(op, job, a));
    for (int i = 0; i < 2; i++) {
        if (one_pass && culi_sort_is_in_place(data[i])) {
            culi_array copy = data[i]->in;
            copy.address = a->columns[i].places[CULI_SORT_SCRATCH];
            a->columns[i].places[CULI_SORT_INPUT] = copy.address;
            CUL_TRY(culi_sort_copy(op, &copy, &data[i]->in));
        }
    }
    culi_instance kernel;
    CUL_TRY(culi_sort_find(op, plan, "sort/narrow.cuh", "narrow", &kernel));
    return culi_instance_launch(op, &kernel, blocks, CULI_SORT_THREADS,
                                CULI_SORT_NARROW_TILE_AT + a->tile * element, a);
}
