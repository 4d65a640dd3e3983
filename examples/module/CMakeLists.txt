if(CULVERT_HAVE_NVRTC)
    culvert_add_example(example_kernel SOURCES kernel.c)
endif()
