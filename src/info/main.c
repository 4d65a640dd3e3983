/* culvert-info: which of NVIDIA's libraries are found and where, and the devices or why there are
 * none. */
#include <culvert/cuda.h>

#include <stdio.h>
#include <string.h>

static const char *last_message(void) {
    static char message[CUL_MESSAGE_SIZE];
    cul_last_message(message, sizeof message);
    return message;
}

static void print_libraries(void) {
    puts("\nlibraries");
    const char *name;
    for (size_t i = 0; (name = cul_nvidia_library_name(i)); i++) {
        const char *path;
        int version;
        if (cul_nvidia_library_load(name, &path, &version) != CUL_OK) {
            printf("  %-10s %s\n", name, strchr(last_message(), ' ') + 1);
        } else if (version == 0) {
            printf("  %-10s %s\n", name, path);
        } else {
            printf("  %-10s %s (CUDA %d.%d)\n", name, path, version / 1000, version % 1000 / 10);
        }
    }
}

static cul_status print_device(int ordinal) {
    CUdevice device;
    char name[256];
    size_t bytes;
    int major;
    int minor;
    int multiprocessors;
    CUL_TRY(cul_cuDeviceGet(&device, ordinal));
    CUL_TRY(cul_cuDeviceGetName(name, sizeof name, device));
    CUL_TRY(cul_cuDeviceTotalMem(&bytes, device));
    CUL_TRY(cul_cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    CUL_TRY(cul_cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    CUL_TRY(cul_cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                     device));
    printf("  %d  %s, sm_%d%d, %d multiprocessors, %zu MiB\n", ordinal, name, major, minor,
           multiprocessors, bytes >> 20);
    return CUL_OK;
}

/* Returns how many are usable. */
static int print_devices(void) {
    puts("\ndevices");
    int count = 0;
    if (cul_cuInit(0) != CUL_OK || cul_cuDeviceGetCount(&count) != CUL_OK) {
        printf("  none: %s\n", last_message());
        return 0;
    }
    if (count == 0) {
        puts("  none: the driver reports no device");
    }
    int usable = 0;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        if (print_device(ordinal) == CUL_OK) {
            usable++;
        } else {
            printf("  %d  %s\n", ordinal, last_message());
        }
    }
    return usable;
}

int main(int argc, char **argv) {
    const bool only_devices = argc == 2 && strcmp(argv[1], "--devices") == 0;
    if (argc > 1 && !only_devices) {
        const bool help = strcmp(argv[1], "--help") == 0;
        fputs("usage: culvert-info [--devices]\n"
              "Lists NVIDIA's libraries and the GPUs. With --devices it lists only the GPUs, and\n"
              "fails if there are none.\n",
              help ? stdout : stderr);
        return help ? 0 : 2;
    }
    const int built = cul_built_cuda_version();
    printf("Culvert %s, built for CUDA %d.%d\n", cul_version(), built / 1000, built % 1000 / 10);
    if (!only_devices) {
        print_libraries();
    }
    return print_devices() == 0 && only_devices;
}
