/* Linked into a copy of the tests, to run them on the code and limits of the oldest GPU that
 * Culvert supports. That code is compiled on first use, so they take a sample of their cases. */
#include <stdlib.h>

__attribute__((constructor)) static void stand_in(void) {
    setenv("CULVERT_KERNEL_ARCHITECTURE", "75", 0);
    setenv("CULVERT_TEST_SAMPLE", "7", 0);
}
