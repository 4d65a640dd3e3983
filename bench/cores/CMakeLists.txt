if(CULVERT_HAVE_NVRTC)
    culvert_add_benchmark(bench_cores SOURCES main.cpp rig.cpp buffers.cpp cold.cpp copies.cpp
        exchange.cpp graphs.cpp kernels.cpp streams.cpp threads.cpp)
endif()
