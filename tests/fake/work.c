/* What one piece of work touches, and what it does. */
#include "fake/driver.h"

#include <time.h>

uint64_t fake_launch_count;
fake_launch fake_last_launch;

static size_t reach(const fake_work *work, const fake_side *side) {
    return (work->slices - 1) * side->slice_pitch + (work->rows - 1) * side->row_pitch +
           work->width;
}

static CUdeviceptr row_of(const fake_side *side, size_t slice, size_t row) {
    return side->address + slice * side->slice_pitch + row * side->row_pitch;
}

/* The fake cannot know a kernel's pointers, so it takes any word that looks like one. */
static CUdeviceptr pointer_argument(const fake_launch *launch, size_t index) {
    CUdeviceptr word;
    memcpy(&word, launch->arguments + index * sizeof word, sizeof word);
    return fake_is_device_address(word) ? word : 0;
}

static size_t argument_words(const fake_work *work) {
    return work->launch ? work->launch->argument_bytes / sizeof(CUdeviceptr) : 0;
}

static CUresult check_side(const fake_work *work, fake_side *side, CUcontext user) {
    const fake_range *range = fake_range_find(&fake_allocations, side->address, 1);
    const uint64_t serial = range ? range->serial : 0;
    if (side->serial && side->serial != serial) {
        return fake_violation(CUDA_ERROR_ILLEGAL_ADDRESS, "%#llx was freed before its use",
                              side->address);
    }
    side->serial = serial;
    side->kind = range && (range->kind == FAKE_RESERVATION || range->kind == FAKE_MANAGED)
                     ? range->kind
                     : FAKE_DEVICE_MEMORY;
    return fake_check_access(side->address, reach(work, side), user);
}

static CUresult check_copied(const fake_work *work, fake_side *side, CUcontext context) {
    const fake_range *range = fake_memory_at(side->address);
    return check_side(work, side,
                      range && range->kind == FAKE_MAPPING && !work->across ? context : NULL);
}

static CUresult check_same(const void *handle, uint64_t serial, const char *what) {
    const fake_object *object = handle;
    if (!object->alive || object->serial != serial) {
        return fake_violation(CUDA_ERROR_INVALID_HANDLE, "%s ended before its use", what);
    }
    return CUDA_SUCCESS;
}

CUresult fake_work_check(fake_work *work, CUcontext context) {
    switch (work->kind) {
    case FAKE_COPY:
        FAKE_TRY(check_copied(work, &work->from, context));
        return check_copied(work, &work->to, context);
    case FAKE_MEMSET:
        return check_side(work, &work->to, context);
    case FAKE_KERNEL:
        for (size_t i = 0; i < argument_words(work); ++i) {
            const CUdeviceptr pointer = pointer_argument(work->launch, i);
            /* It may point just past its memory. */
            if (pointer) {
                FAKE_TRY(fake_check_access(pointer - !fake_memory_at(pointer), 1, context));
            }
        }
        return check_same(work->kernel, work->serial, "a kernel's module");
    case FAKE_RECORD:
    case FAKE_WAIT:
        return work->event ? check_same(work->event, work->serial, "an event") : CUDA_SUCCESS;
    default:
        return CUDA_SUCCESS;
    }
}

static void perform_row(const fake_work *work, CUdeviceptr to, CUdeviceptr from) {
    for (size_t done = 0, bytes; done < work->width; done += bytes) {
        bytes = work->width - done;
        char *target = fake_translate(to + done, &bytes);
        if (work->kind == FAKE_COPY) {
            const char *source = fake_translate(from + done, &bytes);
            memmove(target, source, bytes);
        } else if (work->element_size == 1) {
            memset(target, (int)work->value, bytes);
        } else {
            for (size_t i = 0; i < bytes; i += work->element_size) {
                memcpy(target + i, &work->value, work->element_size);
            }
        }
    }
}

static void perform_rows(fake_work work, CUcontext context) {
    if (fake_work_check(&work, context) != CUDA_SUCCESS) {
        context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
        return;
    }
    for (size_t slice = 0; slice < work.slices; ++slice) {
        for (size_t row = 0; row < work.rows; ++row) {
            perform_row(&work, row_of(&work.to, slice, row), row_of(&work.from, slice, row));
        }
    }
}

void fake_work_perform(const fake_work *work, CUcontext context) {
    if (work->kind == FAKE_COPY || work->kind == FAKE_MEMSET) {
        perform_rows(*work, context);
    } else if (work->kind == FAKE_KERNEL) {
        ++fake_launch_count;
        fake_last_launch = *work->launch;
    } else if (work->kind == FAKE_FAULT) {
        context->fault = CUDA_ERROR_LAUNCH_FAILED;
    } else if (work->kind == FAKE_RECORD && work->event->record == work->serial) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        work->event->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    }
}

fake_work fake_work_clone(const fake_work *work) {
    fake_work clone = *work;
    if (work->launch) {
        clone.launch = fake_allocate(sizeof *clone.launch);
        *clone.launch = *work->launch;
    }
    if (work->graph) {
        clone.graph = fake_graph_clone(work->graph);
    }
    return clone;
}

void fake_work_clear(fake_work *work) {
    free(work->staged);
    free(work->launch);
    if (work->graph) {
        fake_graph_destroy(work->graph);
    }
    *work = (fake_work){0};
}

static bool side_touches(const fake_work *work, const fake_side *side, CUdeviceptr address,
                         size_t bytes) {
    return side->address && side->address < address + bytes &&
           address < side->address + reach(work, side);
}

static bool touches(const fake_work *work, CUdeviceptr address, size_t bytes) {
    for (size_t i = 0; i < argument_words(work); ++i) {
        if (pointer_argument(work->launch, i) - address < bytes) {
            return true;
        }
    }
    return side_touches(work, &work->to, address, bytes) ||
           side_touches(work, &work->from, address, bytes);
}

bool fake_busy(CUdeviceptr address, size_t bytes) {
    for (const fake_queue *queue = fake_queues; queue; queue = queue->next) {
        for (const fake_work *work = queue->first; work; work = work->next) {
            if (queue->context->fault == CUDA_SUCCESS && touches(work, address, bytes)) {
                return true;
            }
        }
    }
    return false;
}
