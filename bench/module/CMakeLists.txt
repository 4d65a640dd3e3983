if(CULVERT_HAVE_NVRTC)
    culvert_add_benchmark(bench_launch SOURCES launch.cu)
    culvert_add_benchmark(bench_compile SOURCES compile.c)
endif()
