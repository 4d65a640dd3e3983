# Builds sources that use rig/case.h twice: as NAME.fake, and in groups as NAME_grouped.gpu.
function(culvert_add_cases target)
    set(libraries culvert_test_cases culvert_test_rig)
    culvert_add_test(${target} SOURCES ${ARGN} LIBRARIES ${libraries} DRIVERS fake)
    culvert_add_test(${target}_grouped SOURCES ${ARGN} LIBRARIES ${libraries} DRIVERS gpu)
    if(TARGET ${target}_grouped)
        target_compile_definitions(${target}_grouped PRIVATE CASES_ON_GPU)
    endif()
endfunction()
