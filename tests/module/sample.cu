// Compiled ahead into the fatbins that the tests load.
__device__ int last_value;

namespace sample {

__global__ void store(int *out, int value) {
    *out = last_value = value;
}

} // namespace sample
