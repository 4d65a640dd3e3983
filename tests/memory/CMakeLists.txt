culvert_add_cases(test_memory test_buffer.c test_copy.c test_foreign.c test_model.c test_pool.c
    test_reuse.c test_staging.c)
culvert_add_test(test_heap INTERNAL SOURCES test_heap.c)

find_library(CULVERT_CUFFT_LIBRARY cufft HINTS "${CULVERT_CUDA_LIBRARY_DIR}")
if(CULVERT_CUFFT_LIBRARY AND EXISTS "${CULVERT_CUDA_INCLUDE_DIR}/cufft.h" AND NOT CMAKE_CROSSCOMPILING)
    culvert_add_plain_test(test_cufft SOURCES cufft.c DRIVERS gpu TIMEOUT 60
        LIBRARIES culvert_test_rig "${CULVERT_CUFFT_LIBRARY}")
endif()
