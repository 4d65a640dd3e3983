#include "module/cache.h"

#include "base/argument.h"
#include "base/fork.h"
#include "base/vector.h"
#include "module/disk.h"

#include <culvert/compile.h>

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define DEFAULT_DISK_BYTES (UINT64_C(1) << 30)
#define DEFAULT_MEMORY_BYTES (UINT64_C(64) << 20)

enum { BUCKETS = 1024 };

typedef struct cached {
    culi_link by_use;
    struct cached *next_in_bucket;
    culi_digest key;
    culi_image *image;
} cached;

typedef struct disk_settings {
    /* Empty for no disk. */
    char folder[PATH_MAX];
    uint64_t limit;
} disk_settings;

static struct {
    pthread_mutex_t lock;
    bool configured;
    disk_settings disk;
    uint64_t memory_limit;
    uint64_t memory_used;
    /* The entry used longest ago is first. */
    culi_link by_use;
    cached *buckets[BUCKETS];
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER, .by_use = {&cache.by_use, &cache.by_use}};

static const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

/* The entries get a subfolder, which we may make private whatever else is in the user's folder.
 * Returns false if the path is too long. */
static bool choose_folder(const char *given, char folder[PATH_MAX]) {
    const char *base = given != NULL ? given : variable("CULVERT_CACHE_DIR");
    const char *below = "";
    if (base == NULL) {
        base = variable("XDG_CACHE_HOME");
        below = "/culvert";
        if (base == NULL || base[0] != '/') {
            base = variable("HOME");
            below = "/.cache/culvert";
        }
    }
    folder[0] = '\0';
    char start[PATH_MAX] = "";
    if (base == NULL || (base[0] != '/' && getcwd(start, sizeof start) == NULL)) {
        return true;
    }
    if (snprintf(folder, PATH_MAX, "%s%s%s%s/kernels", start, base[0] == '/' ? "" : "/", base,
                 below) >= PATH_MAX) {
        folder[0] = '\0';
        return false;
    }
    return true;
}

static void lock_cache(void) {
    pthread_mutex_lock(&cache.lock);
    if (!cache.configured) {
        choose_folder(NULL, cache.disk.folder);
        cache.disk.limit = DEFAULT_DISK_BYTES;
        cache.memory_limit = DEFAULT_MEMORY_BYTES;
        cache.configured = true;
    }
}

static uint64_t cost_of(const culi_image *image) {
    return sizeof(cached) + sizeof *image + image->code.size + image->names.size + image->log.size;
}

/* The pointer to the key's entry, or the null pointer at the end of its bucket. */
static cached **place_of(const culi_digest *key) {
    cached **place = &cache.buckets[key->words[0] % BUCKETS];
    while (*place != NULL && !culi_digests_equal(&(*place)->key, key)) {
        place = &(*place)->next_in_bucket;
    }
    return place;
}

static void forget(cached *entry) {
    culi_list_remove(&entry->by_use);
    *place_of(&entry->key) = entry->next_in_bucket;
    cache.memory_used -= cost_of(entry->image);
    culi_image_unref(entry->image);
    free(entry);
}

static void shrink_to(uint64_t bytes) {
    for (culi_link *oldest;
         cache.memory_used > bytes && (oldest = culi_list_pop(&cache.by_use)) != NULL;) {
        forget(CULI_CONTAINER(oldest, cached, by_use));
    }
}

static void remember(const culi_digest *key, culi_image *image) {
    const uint64_t cost = cost_of(image);
    if (cost > cache.memory_limit) {
        return;
    }
    cached *old = *place_of(key);
    if (old != NULL) {
        forget(old);
    }
    shrink_to(cache.memory_limit - cost);
    cached *entry = malloc(sizeof *entry);
    if (entry != NULL) {
        *entry = (cached){.key = *key, .image = culi_image_ref(image)};
        *place_of(key) = entry;
        culi_list_append(&cache.by_use, &entry->by_use);
        cache.memory_used += cost;
    }
}

culi_image *culi_image_cache_find(const culi_digest *key, cul_origin *origin) {
    lock_cache();
    cached *entry = *place_of(key);
    if (entry != NULL) {
        culi_list_remove(&entry->by_use);
        culi_list_append(&cache.by_use, &entry->by_use);
        culi_image *image = culi_image_ref(entry->image);
        pthread_mutex_unlock(&cache.lock);
        *origin = CUL_ORIGIN_MEMORY_CACHE;
        return image;
    }
    const disk_settings disk = cache.disk;
    pthread_mutex_unlock(&cache.lock);

    culi_image *image = disk.folder[0] == '\0' ? NULL : culi_disk_find(disk.folder, key);
    if (image != NULL) {
        lock_cache();
        remember(key, image);
        pthread_mutex_unlock(&cache.lock);
        *origin = CUL_ORIGIN_DISK_CACHE;
    }
    return image;
}

void culi_image_cache_store(const culi_digest *key, culi_image *image) {
    lock_cache();
    remember(key, image);
    const disk_settings disk = cache.disk;
    pthread_mutex_unlock(&cache.lock);
    if (disk.folder[0] != '\0') {
        culi_disk_store(disk.folder, disk.limit, key, image);
    }
}

static cul_status configure(const cul_cache_options *theirs) {
    if (culi_forked()) {
        return culi_fail_forked();
    }
    cul_cache_options options;
    CUL_TRY(culi_read_options(&options, sizeof options, theirs));
    if (options.folder != NULL && options.folder[0] == '\0') {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "options.folder is empty; give NULL for the default, or set no_disk");
    }
    disk_settings disk = {.limit =
                              options.disk_bytes != 0 ? options.disk_bytes : DEFAULT_DISK_BYTES};
    if (!options.no_disk && !choose_folder(options.folder, disk.folder)) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "the folder's path is over %d bytes long",
                         PATH_MAX);
    }
    lock_cache();
    shrink_to(0);
    cache.disk = disk;
    cache.memory_limit = options.memory_bytes != 0 ? options.memory_bytes : DEFAULT_MEMORY_BYTES;
    if (options.no_memory) {
        cache.memory_limit = 0;
    }
    pthread_mutex_unlock(&cache.lock);
    return CUL_OK;
}

cul_status cul_cache_configure(const cul_cache_options *options) {
    return CULI_CALL(configure(options));
}

static cul_status clear(void) {
    if (culi_forked()) {
        return culi_fail_forked();
    }
    lock_cache();
    shrink_to(0);
    const disk_settings disk = cache.disk;
    pthread_mutex_unlock(&cache.lock);
    return disk.folder[0] == '\0' ? CUL_OK : culi_disk_clear(disk.folder);
}

cul_status cul_cache_clear(void) {
    return CULI_CALL(clear());
}
