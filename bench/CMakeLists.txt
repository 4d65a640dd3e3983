# A benchmark takes the arguments in src/cmake/programs.cmake. The peers that it compiles are slow
# to build, so benchmarks are not part of `all`: build one by name, or the target `benchmarks`.
add_custom_target(benchmarks)

set(CULVERT_CCCL_INCLUDE_DIR "" CACHE PATH "The folder that holds cub/, in place of the toolkit's")

function(culvert_add_benchmark target)
    culvert_add_program(${target} ${ARGN} LIBRARIES culvert_bench_support)
    if(TARGET ${target})
        set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
        target_include_directories(${target} SYSTEM BEFORE PRIVATE ${CULVERT_CCCL_INCLUDE_DIR})
        add_dependencies(benchmarks ${target})
        culvert_list_program(bench ${target} ${target} gpu 1800)
    endif()
endfunction()

culvert_add_subfolders()
