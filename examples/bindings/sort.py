"""Fills a buffer from a kernel that is compiled at run time, and sorts it."""

import culvert

SOURCE = """
__global__ void wave(float *x, float step, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = sinf(i * step);
}"""

with culvert.Device(0) as gpu:
    stream = culvert.Stream(gpu)
    wave = culvert.Module.compile(gpu, SOURCE).kernel("wave")
    x = culvert.empty(stream, 1_000_000, culvert.f32)
    culvert.launch(stream, wave, x, culvert.f32(0.001), culvert.i32(len(x)), items=len(x))
    culvert.sort(stream, x)
    print(culvert.tolist(stream, x[:1]), culvert.tolist(stream, x[-1:]))
