# A benchmark takes the arguments in src/cmake/programs.cmake. The peers that it compiles are slow
# to build, so benchmarks are not part of `all`: build one by name, or the target `benchmarks`.
add_custom_target(benchmarks)

function(culvert_add_benchmark target)
    culvert_add_program(${target} ${ARGN} LIBRARIES culvert_bench_support)
    if(TARGET ${target})
        set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
        add_dependencies(benchmarks ${target})
        culvert_list_program(bench ${target} ${target} gpu 1800)
    endif()
endfunction()

culvert_add_subfolders()
