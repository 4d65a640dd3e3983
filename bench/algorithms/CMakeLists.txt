culvert_add_benchmark(bench_algorithms SOURCES main.c rig.c folds.c selections.c others.c
    cub_folds.cu cub_selections.cu)
culvert_add_benchmark(bench_toolkit SOURCES toolkit.cu cub_blocks.cu)

# The peer of the first call is NVRTC on CUB, whose headers must be there when the benchmark runs.
culvert_add_benchmark(bench_first_call SOURCES first_call.c)
set(cccl "${CULVERT_CCCL_INCLUDE_DIR}")
if(NOT cccl)
    set(cccl "${CULVERT_CUDA_INCLUDE_DIR}/cccl")
endif()
add_custom_command(TARGET bench_first_call POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E copy_directory "${cccl}" "${PROJECT_BINARY_DIR}/share/cccl" VERBATIM)
