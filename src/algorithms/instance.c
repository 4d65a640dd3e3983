#include "algorithms/instance.h"

#include "algorithms/embedded.h"
#include "module/launch.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_NAME = 512,
    /* More than the library has precompiled. A program that keeps making new operators pushes the
     * oldest out, and finds them again in the kernel cache. */
    MAX_ENTRIES = 512
};

/* All that decides a kernel's code: its name, and then each user's name, state size and code. */
typedef struct kernel_key {
    culi_bytes pieces[1 + 3 * CULI_MAX_USERS];
    size_t piece_count;
    size_t size;
    uint64_t hash;
} kernel_key;

/* Holds a reference to the function's module. */
typedef struct entry {
    uint64_t hash;
    size_t key_size;
    char *key;
    culi_function *function;
    bool overlaps;
} entry;

typedef struct kernel_table {
    pthread_mutex_t lock;
    size_t count;
    size_t next;
    entry entries[MAX_ENTRIES];
} kernel_table;

static void entry_end(const entry *old) {
    free(old->key);
    if (old->function != NULL) {
        culi_module_unref(old->function->module);
    }
}

static void table_init(culi_device *device, void *part) {
    (void)device;
    pthread_mutex_init(&((kernel_table *)part)->lock, NULL);
}

static void table_stop(culi_device *device, void *part) {
    (void)device;
    kernel_table *table = part;
    for (bool more = true; more;) {
        pthread_mutex_lock(&table->lock);
        more = table->count > 0;
        const entry old = more ? table->entries[--table->count] : (entry){0};
        pthread_mutex_unlock(&table->lock);
        entry_end(&old);
    }
}

static const culi_part_type table_type = {.index = CULI_PART_ALGORITHMS,
                                          .size = sizeof(kernel_table),
                                          .init = table_init,
                                          .stop = table_stop};

static int stand_in_capability;

static void read_stand_in(void) {
    const char *text = getenv("CULVERT_KERNEL_ARCHITECTURE");
    stand_in_capability = text == NULL ? 0 : (int)strtol(text, NULL, 10);
}

culi_target culi_target_of(const culi_device *device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_stand_in);
    const cul_device_properties *real = &device->properties;
    culi_target target = {real->capability, (unsigned)real->multiprocessors,
                          (unsigned)real->max_threads_per_multiprocessor,
                          (size_t)real->max_shared_per_block,
                          (size_t)real->max_shared_per_multiprocessor};
    if (stand_in_capability > 0 && stand_in_capability < real->capability) {
        const size_t shared = stand_in_capability < 80 ? 64 << 10 : 99 << 10;
        target.capability = stand_in_capability;
        target.threads_per_multiprocessor = stand_in_capability < 80 ? 1024 : 1536;
        target.shared_per_block = target.shared_per_multiprocessor = shared;
    }
    return target;
}

static void key_add(kernel_key *key, const void *data, size_t size) {
    key->pieces[key->piece_count++] = (culi_bytes){data, size};
    key->size += size;
}

static void key_make(kernel_key *key, const char *name, const culi_users *users) {
    key->piece_count = key->size = key->hash = 0;
    key_add(key, name, strlen(name) + 1);
    for (const char *at = name; *at != '\0'; at++) {
        key->hash = key->hash * 31 + (unsigned char)*at;
    }
    for (int i = 0; i < users->count; i++) {
        const cul_operator *op = &users->list[i].op;
        key_add(key, op->name, strlen(op->name) + 1);
        key_add(key, &op->state_size, sizeof op->state_size);
        key_add(key, op->source ? op->source : op->ltoir,
                op->source ? strlen(op->source) + 1 : op->ltoir_size);
    }
}

static bool key_matches(const kernel_key *key, const entry *candidate) {
    if (candidate->hash != key->hash || candidate->key_size != key->size) {
        return false;
    }
    const char *at = candidate->key;
    for (size_t i = 0; i < key->piece_count; at += key->pieces[i++].size) {
        if (memcmp(at, key->pieces[i].data, key->pieces[i].size) != 0) {
            return false;
        }
    }
    return true;
}

/* On success the caller owns a reference to the function's module. */
static bool look_up(kernel_table *table, const kernel_key *key, entry *found) {
    bool present = false;
    pthread_mutex_lock(&table->lock);
    for (size_t i = 0; i < table->count && !present; i++) {
        if (key_matches(key, &table->entries[i])) {
            *found = table->entries[i];
            culi_object_ref(&found->function->module->resource.object);
            present = true;
        }
    }
    pthread_mutex_unlock(&table->lock);
    return present;
}

/* Failing to remember costs only time. */
static void remember(culi_device *device, kernel_table *table, const kernel_key *key, entry fresh) {
    fresh.hash = key->hash;
    fresh.key_size = key->size;
    fresh.key = malloc(key->size);
    if (fresh.key == NULL) {
        return;
    }
    char *at = fresh.key;
    for (size_t i = 0; i < key->piece_count; i++) {
        at = mempcpy(at, key->pieces[i].data, key->pieces[i].size);
    }
    culi_object_ref(&fresh.function->module->resource.object);
    entry old = fresh;
    pthread_mutex_lock(&table->lock);
    if (!atomic_load(&device->closed) && !atomic_load(&device->reset)) {
        const bool full = table->count == MAX_ENTRIES;
        entry *slot = &table->entries[full ? table->next++ % MAX_ENTRIES : table->count++];
        old = full ? *slot : (entry){0};
        *slot = fresh;
    }
    pthread_mutex_unlock(&table->lock);
    entry_end(&old);
}

/* Shares the module of any kernel from the same fatbin. */
static cul_status load_image(culi_device *device, kernel_table *table,
                             const culi_precompiled *kernel, culi_module **module) {
    *module = NULL;
    pthread_mutex_lock(&table->lock);
    for (size_t i = 0; i < table->count && *module == NULL; i++) {
        if (table->entries[i].function->module->code.data == kernel->image) {
            *module = table->entries[i].function->module;
            culi_object_ref(&(*module)->resource.object);
        }
    }
    pthread_mutex_unlock(&table->lock);
    return *module != NULL
               ? CUL_OK
               : culi_module_load_embedded(device, kernel->image, *kernel->image_size, module);
}

static cul_status compile(culi_device *device, const culi_users *users, const char *file,
                          const char *name, culi_module **module) {
    /* Lets an operator be written as plain C. */
    static const char *const flags[] = {"--device-as-default-execution-space"};
    /* What these declare is there already. A header shared with the host may still name them. */
    static const cul_header standard[] = {
        {"math.h", ""}, {"stdbool.h", ""}, {"stddef.h", ""}, {"stdint.h", ""}};
    const size_t fixed_count = culi_kernel_sources_count + sizeof standard / sizeof *standard;
    const int capability = culi_target_of(device).capability;
    cul_header *headers = calloc(fixed_count + CULI_MAX_USERS, sizeof *headers);
    if (headers == NULL) {
        return culi_fail_host_memory();
    }
    memcpy(headers, culi_kernel_sources, culi_kernel_sources_count * sizeof *headers);
    memcpy(headers + culi_kernel_sources_count, standard, sizeof standard);
    cul_compile_options options = {.size = sizeof options,
                                   .name = "culvert_kernel.cu",
                                   .flags = flags,
                                   .flag_count = 1,
                                   .headers = headers,
                                   .header_count = fixed_count};
    culi_image *images[CULI_MAX_USERS];
    size_t image_count = 0;
    char *source = NULL;
    cul_status status = culi_users_source(users, file, name, &source);
    for (int i = 0; i < users->count && status == CUL_OK; i++) {
        const cul_operator *op = &users->list[i].op;
        if (op->source != NULL) {
            headers[options.header_count++] = (cul_header){culi_user_file(i), op->source};
        } else {
            status = culi_image_create((culi_bytes){op->ltoir, op->ltoir_size}, (culi_bytes){"", 0},
                                       (culi_bytes){"", 0}, &images[image_count]);
            image_count += status == CUL_OK;
        }
    }
    /* Linking gives machine code, which must be for the real GPU. */
    if (capability != device->properties.capability && image_count == 0) {
        options.capability = capability;
        options.output = CUL_CODE_PTX;
    }
    if (status == CUL_OK) {
        status = culi_module_compile(device, source, &options, images, image_count, module, NULL);
    }
    while (image_count > 0) {
        culi_image_unref(images[--image_count]);
    }
    free(source);
    free(headers);
    return status;
}

/* On success the caller owns a reference to the function's module. */
static cul_status load(culi_device *device, kernel_table *table, const culi_users *users,
                       const char *file, const char *name, entry *loaded) {
    const culi_precompiled *kernel = culi_precompiled_kernels;
    while (kernel->instance != NULL && strcmp(kernel->instance, name) != 0) {
        kernel++;
    }
    culi_module *module = NULL;
    const char *symbol = kernel->symbol;
    cul_status status = CUL_ERROR_INVALID_IMAGE;
    if (symbol != NULL && culi_target_of(device).capability == device->properties.capability) {
        status = load_image(device, table, kernel, &module);
    }
    if (status == CUL_ERROR_INVALID_IMAGE) {
        symbol = "culi_entry";
        status = compile(device, users, file, name, &module);
    }
    CUL_TRY(status);
    int built_for = 0;
    status = culi_module_function(module, symbol, &loaded->function);
    if (status == CUL_OK) {
        status = cul_cuFuncGetAttribute(&built_for, CU_FUNC_ATTRIBUTE_PTX_VERSION,
                                        loaded->function->native);
    }
    if (status != CUL_OK) {
        culi_module_unref(module);
    }
    /* Code for an older GPU does not wait for the kernel before it, whichever GPU runs it. */
    loaded->overlaps = built_for >= 90;
    return status;
}

cul_status culi_instance_find(culi_op *op, culi_instance *instance, const culi_users *users,
                              const char *file, const char *format, ...) {
    static const culi_users no_users;
    users = users != NULL ? users : &no_users;
    char name[MAX_NAME];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    kernel_table *table;
    CUL_TRY(culi_device_part(op->device, &table_type, &table));
    kernel_key key;
    key_make(&key, name, users);
    entry found = {0};
    if (!look_up(table, &key, &found)) {
        CUL_TRY(load(op->device, table, users, file, name, &found));
        remember(op->device, table, &key, found);
    }
    *instance = (culi_instance){found.function, found.overlaps, users, 0};
    return culi_op_hold(op, &found.function->module->resource);
}

cul_status culi_instance_launch(culi_op *op, const culi_instance *instance, uint64_t blocks,
                                unsigned threads, size_t shared_bytes, const void *arguments) {
    if (blocks > INT32_MAX) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "the input needs %" PRIu64 " blocks, which is more than a launch can have",
                         blocks);
    }
    const culi_users *users = instance->users;
    char state[CULI_MAX_USERS * CUL_MAX_STATE_SIZE];
    memset(state, 0, users->state_size);
    for (int i = 0; i < users->count; i++) {
        if (users->list[i].op.state != NULL) {
            memcpy(state + users->list[i].state_offset, users->list[i].op.state,
                   users->list[i].op.state_size);
        }
    }
    const culi_shape shape = {.grid = {(uint32_t)blocks},
                              .block = {threads},
                              .cluster = {instance->cluster},
                              .shared_bytes = (uint32_t)shared_bytes,
                              /* Older drivers cannot capture an overlapping launch. */
                              .overlap = instance->overlaps && op->capture == NULL};
    void *parameters[] = {(void *)arguments, state};
    return culi_op_launch(op, instance->function, &shape, parameters);
}

cul_status culi_instance_wave(const culi_op *op, const culi_instance *instance, uint64_t pieces,
                              unsigned threads, size_t shared_bytes, uint64_t *blocks) {
    const uint64_t multiprocessors = (uint64_t)op->device->properties.multiprocessors;
    *blocks = pieces;
    /* Small calls are spared the question, whose cost they would notice. */
    if (pieces > 2 * multiprocessors) {
        int resident;
        CUL_TRY(cul_cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &resident, instance->function->native, (int)threads, shared_bytes));
        const uint64_t wave = multiprocessors * (uint64_t)(resident > 1 ? resident : 1);
        *blocks = pieces < wave ? pieces : wave;
    }
    return CUL_OK;
}
