#include "module/folder.h"

#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(cache, .init = folder_enter, .fini = folder_leave);

#define CONFIGURE(...)                                                                             \
    CUL_CHECK(                                                                                     \
        cul_cache_configure(&(cul_cache_options){.size = sizeof(cul_cache_options), __VA_ARGS__}))

enum { BLOCK = 4096 };

/* Compiles the nth of a family of sources whose entries take one block each. */
static cul_origin compile_nth(long nth) {
    char value[24];
    snprintf(value, sizeof value, "%ld", 1 + nth);
    cul_origin origin;
    TEST_ASSERT(compile_value("", value, OPTIONS(), &origin) == 1 + nth);
    return origin;
}

/* `first` may be NULL. */
static size_t list_files(const char *pattern, char first[256]) {
    glob_t found;
    const size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    if (count != 0 && first != NULL) {
        snprintf(first, 256, "%s", found.gl_pathv[0]);
    }
    globfree(&found);
    return count;
}

static size_t count_entries(void) {
    return list_files(ENTRY_FOLDER "/*.entry", NULL);
}

static unsigned mode_of(const char *path) {
    struct stat status;
    cr_assert_eq(stat(path, &status), 0, "%s", path);
    return status.st_mode & 0777;
}

Test(cache, serves_the_same_code_names_and_log_from_memory_and_disk) {
    const char source[] = "#warning careful\ntemplate <int N> __global__ void k() {}";
    const cul_origin origins[] = {CUL_ORIGIN_COMPILER, CUL_ORIGIN_MEMORY_CACHE,
                                  CUL_ORIGIN_DISK_CACHE, CUL_ORIGIN_MEMORY_CACHE};
    cul_image images[4];
    for (size_t at = 0; at < 4; at++) {
        if (at == 2) {
            ASSERT_OK(cul_cache_configure(NULL));
        }
        char *log;
        const char *symbol;
        ASSERT_OK(cul_image_compile(source, OPTIONS(.instantiations = STRINGS("k<1>")), &images[at],
                                    &log));
        const cul_image_info info = info_of(images[at]);
        cr_assert_eq(info.origin, origins[at]);
        cr_assert_eq(info.bytes, info_of(images[0]).bytes);
        cr_assert_arr_eq(info.code, info_of(images[0]).code, info.bytes);
        cr_assert_not_null(strstr(log, "careful"));
        cul_log_free(log);
        ASSERT_OK(cul_image_get_symbol(images[at], "k<1>", &symbol));
    }
}

Test(cache, each_option_is_in_the_key) {
    const char source[] = "template <int N> __global__ void k() {}";
    cul_compile_options newer = *OPTIONS();
    newer.capability = 90;
    cul_compile_options specific = newer;
    specific.specific = true;
    const cul_compile_options *const variants[] = {
        OPTIONS(),
        &newer,
        &specific,
        OPTIONS(.name = "other.cu"),
        OPTIONS(.output = CUL_CODE_PTX),
        OPTIONS(.output = CUL_CODE_LTO_IR),
        OPTIONS(.flags = STRINGS("-DA", "-DB")),
        OPTIONS(.flags = STRINGS("-DB", "-DA")),
        OPTIONS(.instantiations = STRINGS("k<1>")),
        OPTIONS(.headers = COUNTED(cul_header, {"ab", "c"})),
        OPTIONS(.headers = COUNTED(cul_header, {"a", "bc"})),
    };
    for (int round = 0; round < 2; round++) {
        for (size_t at = 0; at < sizeof variants / sizeof *variants; at++) {
            cr_assert_eq(compile_from(source, variants[at]),
                         round == 0 ? CUL_ORIGIN_COMPILER : CUL_ORIGIN_MEMORY_CACHE, "%zu", at);
        }
    }
}

Test(cache, can_be_left_out_and_cleared) {
    cr_assert_eq(compile_from("", OPTIONS(.uncached = true)), CUL_ORIGIN_COMPILER);
    cr_assert_eq(compile_from("", OPTIONS()), CUL_ORIGIN_COMPILER);
    cr_assert_eq(compile_from("", OPTIONS(.uncached = true)), CUL_ORIGIN_COMPILER);
    write_file(ENTRY_FOLDER "/notes.txt", "mine");
    ASSERT_OK(cul_cache_clear());
    cr_assert_eq(count_entries(), 0);
    cr_assert_eq(access(ENTRY_FOLDER "/notes.txt", F_OK), 0);
    CONFIGURE(.no_disk = true);
    cr_assert_eq(compile_from("", OPTIONS()), CUL_ORIGIN_COMPILER);
    cr_assert_eq(count_entries(), 0);
}

Test(cache, lives_in_the_users_own_folder) {
    char here[200];
    char entry[256];
    cr_assert_not_null(getcwd(here, sizeof here));
    umask(0);
    unsetenv("CULVERT_CACHE_DIR");
    setenv("HOME", here, 1);
    setenv("XDG_CACHE_HOME", "relative, and so ignored", 1);
    compile_nth(0);
    cr_assert_eq(list_files(".cache/culvert/kernels/*.entry", entry), 1);
    cr_assert(mode_of(".cache/culvert") == 0700 && mode_of(entry) == 0600);

    setenv("XDG_CACHE_HOME", here, 1);
    cr_assert(mkdir("culvert", 0755) == 0 && mkdir("culvert/kernels", 0777) == 0);
    ASSERT_OK(cul_cache_configure(NULL));
    compile_nth(0);
    cr_assert_eq(list_files("culvert/kernels/*.entry", NULL), 1);
    cr_assert(mode_of("culvert/kernels") == 0700 && mode_of("culvert") == 0755);
}

Test(cache, a_damaged_entry_is_rebuilt) {
    CONFIGURE(.no_memory = true);
    compile_nth(0);
    char entry[256];
    struct stat status;
    cr_assert(list_files(ENTRY_FOLDER "/*.entry", entry) == 1 && stat(entry, &status) == 0);
    const off_t sizes[] = {0, 7, 100, status.st_size - 1, status.st_size + 1};
    for (size_t at = 0; at < 10; at++) {
        if (at < 5) {
            cr_assert_eq(truncate(entry, sizes[at]), 0);
        } else {
            FILE *file = fopen(entry, "r+");
            fseek(file, (status.st_size - 1) * (long)(at - 5) / 4, SEEK_SET);
            fputs("\xFE", file);
            fclose(file);
        }
        cr_assert_eq(compile_nth(0), CUL_ORIGIN_COMPILER, "%zu", at);
        cr_assert_eq(compile_nth(0), CUL_ORIGIN_DISK_CACHE, "%zu", at);
    }
}

Test(cache, an_unwritable_folder_only_costs_time) {
    write_file("file", "");
    cr_assert_eq(mkdir("locked", 0500), 0);
    const char *const folders[] = {"file/below", "/proc/culvert", "locked"};
    for (size_t at = 0; at < 3; at++) {
        CONFIGURE(.folder = folders[at]);
        cr_assert_eq(compile_nth(0), CUL_ORIGIN_COMPILER);
        cr_assert_eq(compile_nth(0), CUL_ORIGIN_MEMORY_CACHE);
        ASSERT_OK(cul_cache_clear());
    }
    cr_assert_str_eq(test_message(), "");
}

Test(cache, drops_what_was_used_longest_ago) {
    CONFIGURE(.disk_bytes = 8 * BLOCK, .no_memory = true);
    for (long nth = 0; nth < 20; nth++) {
        cr_assert_eq(compile_nth(nth), CUL_ORIGIN_COMPILER);
        cr_assert_eq(compile_nth(0), CUL_ORIGIN_DISK_CACHE);
        cr_assert_leq(count_entries(), 8);
        if (nth == 10) {
            write_file(ENTRY_FOLDER "/usage", "sixteen bad bytes");
        }
    }
    cr_assert_eq(compile_nth(19), CUL_ORIGIN_DISK_CACHE);
    cr_assert_eq(compile_nth(1), CUL_ORIGIN_COMPILER);

    CONFIGURE(.memory_bytes = 3000, .no_disk = true);
    for (long nth = 0; nth < 12; nth++) {
        cr_assert_eq(compile_nth(nth), CUL_ORIGIN_COMPILER);
        cr_assert_eq(compile_nth(0), CUL_ORIGIN_MEMORY_CACHE);
    }
    cr_assert_eq(compile_nth(1), CUL_ORIGIN_COMPILER);
}

Test(cache, an_entry_over_the_bound_evicts_nothing) {
    CONFIGURE(.disk_bytes = 2 * BLOCK, .memory_bytes = BLOCK);
    compile_nth(0);
    for (int round = 0; round < 2; round++) {
        cr_assert_eq(compile_from("__device__ int big[4096] = {1};", OPTIONS()),
                     CUL_ORIGIN_COMPILER);
    }
    cr_assert_eq(compile_nth(0), CUL_ORIGIN_MEMORY_CACHE);
    cr_assert_eq(count_entries(), 1);
}

/* The kernel kills it at that byte of a file: in the count of the folder's size, in an entry's
 * header, and in its code. */
Test(cache, a_writer_killed_halfway_leaves_no_entry_and_no_lock) {
    static const rlim_t last_bytes[] = {0, 60, 150};
    CONFIGURE(.no_memory = true);
    for (size_t round = 0; round < 3; round++) {
        const pid_t writer = fork();
        if (writer == 0) {
            signal(SIGXFSZ, SIG_DFL);
            setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){last_bytes[round], last_bytes[round]});
            compile_nth((long)round);
            _exit(0);
        }
        int status;
        cr_assert_eq(waitpid(writer, &status, 0), writer);
        cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ);
        cr_assert(count_entries() == 0 && list_files(ENTRY_FOLDER "/*", NULL) == 1U + (round != 0));
    }
    for (long nth = 0; nth < 3; nth++) {
        cr_assert_eq(compile_nth(nth), CUL_ORIGIN_COMPILER);
        cr_assert_eq(compile_nth(nth), CUL_ORIGIN_DISK_CACHE);
    }
    cr_assert(count_entries() == 3 && list_files(ENTRY_FOLDER "/*", NULL) == 4);
}

static void *churn(void *data) {
    uint64_t seed = (uintptr_t)data;
    for (int round = 0; round < 15; round++) {
        compile_nth((long)(test_random(&seed) % 8));
    }
    return NULL;
}

Test(cache, processes_and_threads_share_a_full_folder) {
    enum { PROCESSES = 3 };
    for (uintptr_t process = 0; process < PROCESSES; process++) {
        if (fork() == 0) {
            CONFIGURE(.disk_bytes = 5 * BLOCK, .memory_bytes = 1500);
            pthread_t thread;
            TEST_ASSERT(pthread_create(&thread, NULL, churn, (void *)(process + PROCESSES)) == 0);
            churn((void *)process);
            _exit(pthread_join(thread, NULL));
        }
    }
    for (int process = 0; process < PROCESSES; process++) {
        int status;
        cr_assert(wait(&status) > 0 && status == 0);
    }
    const size_t entries = count_entries();
    cr_assert(entries >= 1 && entries <= 5);
    size_t whole = 0;
    for (long nth = 0; nth < 8; nth++) {
        whole += compile_nth(nth) == CUL_ORIGIN_DISK_CACHE;
    }
    cr_assert_eq(whole, entries);
}
