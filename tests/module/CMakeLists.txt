culvert_add_test(test_launch SOURCES test_module.c test_launch.c DRIVERS fake gpu
    LIBRARIES culvert_test_rig)
culvert_add_plain_test(test_launch_race SOURCES race.c DRIVERS fake gpu)
culvert_add_plain_test(test_overlap SOURCES overlap.c DRIVERS fake INTERNAL)
culvert_add_plain_test(test_launch_cpp SOURCES shorthand.cpp DRIVERS fake gpu)

if(NOT CULVERT_HAVE_NVRTC OR NOT CULVERT_HAVE_NVJITLINK)
    return()
endif()
culvert_add_test(test_compile SOURCES test_compile.c test_cache.c test_includes.c folder.c)
culvert_add_test(test_module_parsers SOURCES test_format.c test_text.c INTERNAL)
culvert_add_test(test_user_kernels SOURCES test_kernels.c DRIVERS gpu LIBRARIES culvert_test_rig)

# What nvcc makes, plain and compressed.
if(CULVERT_PRECOMPILE AND TARGET test_user_kernels)
    foreach(variant plain:-no-compress packed:-Xfatbin=-compress-all)
        string(REPLACE : ";" variant ${variant})
        list(POP_FRONT variant name)
        set(fatbin "${PROJECT_BINARY_DIR}/share/sample_${name}.fatbin")
        add_custom_command(OUTPUT "${fatbin}"
            COMMAND "${CMAKE_COMMAND}" -E make_directory "${PROJECT_BINARY_DIR}/share"
            COMMAND "${CULVERT_NVCC}" -fatbin -arch=sm_75 ${variant}
                "${CMAKE_CURRENT_SOURCE_DIR}/sample.cu" -o "${fatbin}"
            DEPENDS sample.cu VERBATIM)
        list(APPEND fatbins "${fatbin}")
    endforeach()
    add_custom_target(sample_fatbins DEPENDS ${fatbins})
    foreach(test test_module_parsers test_user_kernels)
        add_dependencies(${test} sample_fatbins)
        target_compile_definitions(${test} PRIVATE HAVE_FATBINS)
    endforeach()
endif()
