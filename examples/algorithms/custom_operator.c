/* The bounding box of a million points on a circle. An expression makes the points inside the
 * reduction, so they are never stored. */
#include <culvert/culvert.h>

#include <math.h>
#include <stdio.h>

enum { COUNT = 1000000 };

typedef struct box {
    float left, right, bottom, top;
} box;

typedef struct circle {
    float radius;
    int count;
} circle;

static const char source[] = "struct box { float left, right, bottom, top; };\n"
                             "struct circle { float radius; int count; };\n"
                             "box point(int64_t i, circle c) {\n"
                             "    const float x = c.radius * cospif(2.0f * i / c.count);\n"
                             "    const float y = c.radius * sinpif(2.0f * i / c.count);\n"
                             "    return {x, x, y, y};\n"
                             "}\n"
                             "box around(box a, box b) {\n"
                             "    return {fminf(a.left, b.left), fmaxf(a.right, b.right),\n"
                             "            fminf(a.bottom, b.bottom), fmaxf(a.top, b.top)};\n"
                             "}\n";

int main(void) {
    cul_device gpu;
    const cul_status opened = cul_device_open(0, &gpu);
    if (cul_status_kind(opened) == CUL_KIND_UNAVAILABLE) {
        printf("This example needs a GPU: %s\n", cul_status_name(opened));
        return 77;
    }
    CUL_CHECK(opened);
    cul_stream stream;
    cul_buffer buffer;
    CUL_CHECK(cul_stream_create(gpu, NULL, &stream));
    CUL_CHECK(cul_buffer_create(stream, sizeof(box), NULL, &buffer));
    const cul_span result = cul_span_of_structs(buffer, sizeof(box), 0, 1);
    const cul_span points = cul_span_at_structs(NULL, sizeof(box), COUNT);

    circle shape = {0, COUNT};
    const cul_operator point = {.size = sizeof point,
                                .name = "point",
                                .source = source,
                                .state = &shape,
                                .state_size = sizeof shape};
    const cul_operator around = {.size = sizeof around, .name = "around", .source = source};
    const cul_fold_options options = {.size = sizeof options, .custom = &around, .input = &point};

    /* Only the first call compiles: the radius is data. */
    int wrong = 0;
    for (int radius = 1; radius <= 3; radius++) {
        box found;
        shape.radius = (float)radius;
        CUL_CHECK(cul_reduce(stream, result, points, CUL_OP_CUSTOM, &options));
        CUL_CHECK(cul_download(stream, &found, result));
        printf("x from %g to %g, y from %g to %g\n", found.left, found.right, found.bottom,
               found.top);
        wrong += fabsf(found.top - found.left - 2 * shape.radius) > 1e-5F;
    }
    CUL_CHECK(cul_device_close(gpu));
    return wrong;
}
