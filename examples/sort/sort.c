/* Sorts a million floats on the GPU. */
#include <culvert/culvert.h>

#include <stdio.h>

enum { COUNT = 1000000 };

int main(void) {
    static float values[COUNT];
    for (long long i = 0; i < COUNT; i++) {
        values[i] = (float)(i * 7919 % COUNT);
    }

    cul_device gpu;
    const cul_status opened = cul_device_open(0, &gpu);
    if (cul_status_kind(opened) == CUL_KIND_UNAVAILABLE) {
        char message[CUL_MESSAGE_SIZE];
        cul_last_message(message, sizeof message);
        printf("stopping, with no GPU to sort on: %s\n", message);
        return 77;
    }
    CUL_CHECK(opened);

    cul_stream stream;
    cul_buffer buffer;
    CUL_CHECK(cul_stream_create(gpu, NULL, &stream));
    CUL_CHECK(cul_buffer_create(stream, sizeof values, NULL, &buffer));

    const cul_span keys = cul_span_of(buffer, CUL_F32, 0, COUNT);
    CUL_CHECK(cul_upload(stream, keys, values));
    CUL_CHECK(cul_sort(stream, keys, keys, NULL));
    CUL_CHECK(cul_download(stream, values, keys));
    CUL_CHECK(cul_device_close(gpu));

    int right = 0;
    for (int i = 0; i < COUNT; i++) {
        right += values[i] == (float)i;
    }
    printf("sorted %d floats: %d are in their place\n", COUNT, right);
    return right == COUNT ? 0 : 1;
}
