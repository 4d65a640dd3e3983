"""The variables that each page's examples use without declaring them, beyond those of given.h."""

C = {
    "README.md": "float *values = host;",
    "algorithms.md": """
        uint64_t sum;
        cul_buffer result = new_span(stream, CUL_U64, 1).buffer;
        cul_span input = span, output = new_span(stream, CUL_F32, 100);
        cul_span results = new_span(stream, CUL_F32, 3), offsets = new_span(stream, CUL_U32, 4);""",
    "errors.md": """
        CUdeviceptr pointer;
        CUL_CHECK(cul_device_enter(gpu, &(cul_device_scope){0}));
        #define use_smaller_batches() 1""",
    "exchange.md": """
        const int64_t rows = 10, columns = 10;
        CUstream their_stream = CU_STREAM_LEGACY;
        cul_kernel kernel = new_kernel(gpu, "float *");
        cul_token tokens[2];
        cul_event ready = {0};
        const int socket = -1;
        #define ask_the_producer(value) produce(stream, value)""",
    "graphs.md": """
        cul_span on_device = span, pinned = span_in(CUL_MEMORY_PINNED, stream, CUL_F32, count);
        cul_kernel kernel = new_kernel(gpu, "float *, size_t");""",
    "libraries.md": "float *values = host;",
    "memory.md": 'cul_kernel kernel = new_kernel(gpu, "float *, size_t");',
    "modules.md": r"""
        const char *source = "template <class T> __global__ void scale(T *) {}\n"
                             "__global__ void saxpy(float, float *, float *, int) {}";
        cul_module module;
        cul_span x = span, y = span;
        const int n = 100, blocks = 8;
        const struct { double a, b; } parameters = {0};
        cul_kernel kernel = new_kernel(gpu, "float *, float *, int, double2");
        cul_kernel other_kernel = new_kernel(gpu, "float *, size_t");""",
    "operators.md": "cul_span input = span, result = new_span(stream, CUL_F32, 1);",
    "porting.md": """
        cudaStream_t cuda_stream;
        void *device_pointer;
        CUL_CHECK(cul_stream_native(stream, &cuda_stream));
        CUL_CHECK(cul_span_address(span, &device_pointer));""",
    "sorting.md": """
        cul_span scores = span, players = new_span(stream, CUL_U32, count);
        cul_span points = cul_span_of_structs(new_span(stream, CUL_F64, count).buffer, 8, 0, count);
        cul_span best = new_span(stream, CUL_F32, 3);
        cul_span best_indices = new_span(stream, CUL_U32, 3);""",
}

# Further ones, only for the examples that have the word.
C_BY_WORD = {
    "cul_select(": "cul_span count = new_span(stream, CUL_U32, 1);",
    "cufftExec": "cufftHandle plan = 0; cufftComplex *data = NULL;",
}

# The parameters of the kernel that a fragment of CUDA C++ is put in.
KERNEL = "int x, float value, const unsigned *input, unsigned *output, int count"
