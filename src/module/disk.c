/* Readers take no lock: an entry appears by a rename, and its checksum finds any damage.
 *
 * Writers take turns through a lock on the file "usage", which holds a bound on the entries' size.
 * So a write lists the folder only when that is nearly full, and a killed writer leaves at most the
 * one file that the next writer replaces. */
#include "module/disk.h"

#include "base/vector.h"
#include "module/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define SUFFIX ".entry"
#define INCOMING "incoming"
#define USAGE "usage"
#define LOCK_TIMEOUT_NS INT64_C(2000000000)

enum { KEY_DIGITS = 2 * sizeof(culi_digest), BLOCK = 4096 };

typedef struct entry_name {
    char text[KEY_DIGITS + sizeof SUFFIX];
} entry_name;

typedef struct listed_entry {
    entry_name name;
    struct timespec used;
    uint64_t cost;
} listed_entry;

typedef CULI_VECTOR(listed_entry) listed_entries;

static entry_name name_of(const culi_digest *key) {
    entry_name name;
    snprintf(name.text, sizeof name.text,
             "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 SUFFIX, key->words[0],
             key->words[1], key->words[2], key->words[3]);
    return name;
}

static bool is_entry_name(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && strcmp(name + KEY_DIGITS, SUFFIX) == 0;
}

static uint64_t cost_of(uint64_t size) {
    return (size + BLOCK - 1) / BLOCK * BLOCK;
}

static void make_folders(const char *folder) {
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/", folder);
    for (int at = 1; at < length && at < PATH_MAX; at++) {
        if (path[at] == '/') {
            path[at] = '\0';
            mkdir(path, S_IRWXU);
            path[at] = '/';
        }
    }
}

/* Entries are code that we will run, so a folder that another user can write is of no use. */
static int open_folder(const char *folder) {
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (descriptor >= 0 && (fstat(descriptor, &status) != 0 || status.st_uid != geteuid() ||
                            ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0 &&
                             fchmod(descriptor, status.st_mode & S_IRWXU) != 0))) {
        close(descriptor);
        errno = EACCES;
        return -1;
    }
    return descriptor;
}

culi_image *culi_disk_find(const char *folder, const culi_digest *key) {
    const int descriptor = open_folder(folder);
    if (descriptor < 0) {
        return NULL;
    }
    const entry_name name = name_of(key);
    culi_image *image = NULL;
    culi_file file;
    if (culi_file_load(descriptor, name.text, &file) == 0 && file.status.st_uid == geteuid()) {
        image = culi_entry_read(key, culi_file_bytes(&file));
    }
    free(file.data);
    if (image != NULL) {
        utimensat(descriptor, name.text, NULL, 0);
    }
    close(descriptor);
    return image;
}

static bool list_entries(int folder, listed_entries *entries) {
    const int descriptor = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *stream = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (stream == NULL) {
        if (descriptor >= 0) {
            close(descriptor);
        }
        return false;
    }
    bool whole = true;
    for (const struct dirent *file; whole && (file = readdir(stream)) != NULL;) {
        struct stat status;
        if (is_entry_name(file->d_name) &&
            fstatat(folder, file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            (whole = CULI_RESERVE(*entries, 1) == CUL_OK)) {
            listed_entry entry = {.used = status.st_mtim,
                                  .cost = cost_of((uint64_t)status.st_size)};
            memcpy(entry.name.text, file->d_name, sizeof entry.name.text);
            CULI_PUSH(*entries, entry);
        }
    }
    closedir(stream);
    return whole;
}

static int by_last_use(const void *left, const void *right) {
    const struct timespec *one = &((const listed_entry *)left)->used;
    const struct timespec *other = &((const listed_entry *)right)->used;
    return one->tv_sec != other->tv_sec
               ? (one->tv_sec > other->tv_sec) - (one->tv_sec < other->tv_sec)
               : (one->tv_nsec > other->tv_nsec) - (one->tv_nsec < other->tv_nsec);
}

/* Gives what the remaining entries cost, or UINT64_MAX if that is unknown. */
static uint64_t shrink_to(int folder, uint64_t target) {
    listed_entries entries = {0};
    uint64_t total = UINT64_MAX;
    if (list_entries(folder, &entries)) {
        total = 0;
        for (size_t at = 0; at < entries.count; at++) {
            total += entries.items[at].cost;
        }
        if (entries.count != 0) {
            qsort(entries.items, entries.count, sizeof *entries.items, by_last_use);
        }
        for (size_t at = 0; at < entries.count && (total > target || target == 0); at++) {
            if (unlinkat(folder, entries.items[at].name.text, 0) == 0 || errno == ENOENT) {
                total -= entries.items[at].cost;
            }
        }
    }
    free(entries.items);
    return total;
}

/* Gives the usage file, or -1. Where the file system has no locks, writers may spoil each other's
 * entries, which are then rebuilt. */
static int lock_usage(int folder) {
    const int usage = openat(folder, USAGE, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    const culi_poll poll = culi_poll_begin(LOCK_TIMEOUT_NS);
    while (usage >= 0 && flock(usage, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (!culi_poll_again(&poll)) {
            close(usage);
            errno = EBUSY;
            return -1;
        }
    }
    return usage;
}

static void unlock_usage(int usage) {
    /* A child that was forked meanwhile has the descriptor too, so closing it would not do. */
    flock(usage, LOCK_UN);
    close(usage);
}

/* The file holds the number and its complement, so that damage reads as "unknown". */
static uint64_t read_usage(int usage) {
    uint64_t words[2];
    return pread(usage, words, sizeof words, 0) == sizeof words && words[0] == ~words[1]
               ? words[0]
               : UINT64_MAX;
}

static bool write_usage(int usage, uint64_t total) {
    const uint64_t words[2] = {total, ~total};
    return pwrite(usage, words, sizeof words, 0) == sizeof words;
}

static bool make_room(int folder, int usage, uint64_t limit, uint64_t cost) {
    const uint64_t room = limit - cost;
    uint64_t total = read_usage(usage);
    if (total > room) {
        total = shrink_to(folder, room - room / 8);
    }
    return total <= room && write_usage(usage, total + cost);
}

static void write_entry(int folder, const culi_digest *key, const culi_image *image) {
    unlinkat(folder, INCOMING, 0);
    const int file = openat(folder, INCOMING, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) {
        return;
    }
    const culi_entry_header header = culi_entry_describe(key, image);
    const bool written =
        culi_file_write(file, (culi_bytes){(const char *)&header, sizeof header}) &&
        culi_file_write(file, image->code) && culi_file_write(file, image->names) &&
        culi_file_write(file, image->log);
    const entry_name name = name_of(key);
    if (close(file) != 0 || !written || renameat(folder, INCOMING, folder, name.text) != 0) {
        unlinkat(folder, INCOMING, 0);
    }
}

void culi_disk_store(const char *folder, uint64_t limit, const culi_digest *key,
                     const culi_image *image) {
    const uint64_t cost =
        cost_of(sizeof(culi_entry_header) + image->code.size + image->names.size + image->log.size);
    if (cost > limit) {
        return;
    }
    make_folders(folder);
    const int descriptor = open_folder(folder);
    if (descriptor < 0) {
        return;
    }
    const int usage = lock_usage(descriptor);
    if (usage >= 0) {
        if (make_room(descriptor, usage, limit, cost)) {
            write_entry(descriptor, key, image);
        }
        unlock_usage(usage);
    }
    close(descriptor);
}

/* Gives zero or an errno value. */
static int clear_open_folder(int folder) {
    const int usage = lock_usage(folder);
    if (usage < 0) {
        return errno;
    }
    unlinkat(folder, INCOMING, 0);
    const uint64_t total = shrink_to(folder, 0);
    const int error = total == 0 ? 0 : errno;
    write_usage(usage, total);
    unlock_usage(usage);
    return error;
}

cul_status culi_disk_clear(const char *folder) {
    const int descriptor = open_folder(folder);
    int error = 0;
    if (descriptor >= 0) {
        error = clear_open_folder(descriptor);
        close(descriptor);
    } else if (errno != ENOENT && errno != ENOTDIR) {
        error = errno;
    }
    char text[128];
    return error == 0 ? CUL_OK
                      : culi_fail(CUL_ERROR_SYSTEM, "cannot empty \"%s\": %s", folder,
                                  strerror_r(error, text, sizeof text));
}
