culvert_add_benchmark(bench_algorithms SOURCES main.c rig.c cells.c sweep.c folds.c selections.c
    others.c data.cu cub_folds.cu cub_selections.cu cub_others.cu)
# The rows of their tables leave out what is zero.
set_source_files_properties(cells.c sweep.c PROPERTIES
    COMPILE_OPTIONS -Wno-missing-field-initializers)
culvert_add_benchmark(bench_toolkit SOURCES toolkit.cu cub_blocks.cu)

# The peer of the first call is NVRTC on CUB, whose headers must be there when the benchmark runs.
culvert_add_benchmark(bench_first_call SOURCES first_call.c)
set(cccl "${CULVERT_CCCL_INCLUDE_DIR}")
if(NOT cccl)
    set(cccl "${CULVERT_CUDA_INCLUDE_DIR}/cccl")
endif()
add_custom_command(TARGET bench_first_call POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E copy_directory "${cccl}" "${PROJECT_BINARY_DIR}/share/cccl" VERBATIM)
