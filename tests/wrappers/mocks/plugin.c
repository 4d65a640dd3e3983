/* Calls a wrapper from its constructor, under the dynamic linker's lock, while another thread is
 * waiting for that lock to load the driver. */
#include <culvert/cuda.h>

#include <pthread.h>
#include <unistd.h>

static pthread_t thread;

static void *initialise(void *unused) {
    CUL_CHECK(cul_cuInit(0));
    return unused;
}

__attribute__((constructor)) static void start(void) {
    pthread_create(&thread, NULL, initialise, NULL);
    usleep(50000);
    initialise(NULL);
}

void plugin_join(void) {
    pthread_join(thread, NULL);
}
