if(CULVERT_HAVE_NVRTC)
    culvert_add_benchmark(bench_wrappers SOURCES wrappers.c)
endif()
