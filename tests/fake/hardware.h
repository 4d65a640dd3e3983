/* The GPUs of the fake machine, which the fake driver and the fake NVML share. */
#ifndef CULVERT_TESTS_FAKE_HARDWARE_H
#define CULVERT_TESTS_FAKE_HARDWARE_H

#include <stdbool.h>
#include <stddef.h>

/* Their ordinals, unless CUDA_VISIBLE_DEVICES (a list of numbers) says otherwise. */
enum { FAKE_MAIN, FAKE_PEER, FAKE_OLD, FAKE_BEST, FAKE_DEVICES };

/* To NVML this one is a MIG instance. */
enum { FAKE_INSTANCE = FAKE_PEER };

/* If this variable names a folder, a process has a file "GPU.PID" there while it has a context on
 * that GPU. The fake NVML lists processes from those files. */
#define FAKE_PROCESS_FOLDER "CULVERT_FAKE_PROCESSES"

typedef struct fake_hardware {
    const char *name;
    size_t gibibytes;
    int capability;
    int multiprocessors;
    int shared_kibibytes;
    /* Virtual memory, and concurrent access to managed memory. */
    bool modern;
    /* GPUs that are both linked can be peers. */
    bool linked;
} fake_hardware;

static inline fake_hardware fake_hardware_of(int index) {
    static const fake_hardware all[FAKE_DEVICES] = {
        {"Fake Main", 16, 90, 132, 227, true, true},
        {"Fake Peer", 32, 80, 108, 163, true, true},
        {"Fake Old", 4, 75, 40, 64, false, false},
        {"Fake Best", 24, 90, 132, 227, true, false},
    };
    return all[index];
}

static inline unsigned char fake_uuid_byte(int index, int position) {
    return (unsigned char)(0xf0 - 0x10 * position + index);
}

#endif
