# Criterion dies under ThreadSanitizer.
if(CULVERT_SANITIZE MATCHES thread)
    set(CULVERT_CRITERION OFF)
endif()
if(CULVERT_CRITERION)
    find_path(CRITERION_INCLUDE_DIR criterion/criterion.h)
    find_library(CRITERION_LIBRARY criterion)
    if(NOT CRITERION_INCLUDE_DIR OR NOT CRITERION_LIBRARY)
        message(FATAL_ERROR "The tests need Criterion (libcriterion-dev). Install it, or pass "
            "-DBUILD_TESTING=OFF. -DCULVERT_CRITERION=OFF keeps the benchmarks and a few tests.")
    endif()
endif()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# Tests take the arguments in src/cmake/programs.cmake, and:
#   DRIVERS fake gpu   run once for each, as NAME.fake and NAME.gpu; with none, once, as NAME
#   TIMEOUT seconds    for the whole executable (300)
function(culvert_add_test_of_kind kind target)
    cmake_parse_arguments(PARSE_ARGV 2 arg "INTERNAL;STATIC_RUNTIME" "TIMEOUT"
        "DRIVERS;SOURCES;LIBRARIES;NVCC_OPTIONS")
    foreach(flag INTERNAL STATIC_RUNTIME)
        if(arg_${flag})
            list(APPEND arg_UNPARSED_ARGUMENTS ${flag})
        endif()
    endforeach()
    culvert_add_program(${target} ${arg_UNPARSED_ARGUMENTS} SOURCES ${arg_SOURCES}
        LIBRARIES culvert_test_support ${arg_LIBRARIES} NVCC_OPTIONS ${arg_NVCC_OPTIONS})
    if(NOT TARGET ${target})
        return()
    endif()
    if(NOT arg_TIMEOUT)
        set(arg_TIMEOUT 300)
    endif()
    if(NOT arg_DRIVERS)
        culvert_list_program(${kind} ${target} ${target} none ${arg_TIMEOUT})
    endif()
    foreach(driver IN LISTS arg_DRIVERS)
        culvert_list_program(${kind} ${target}.${driver} ${target} ${driver} ${arg_TIMEOUT})
    endforeach()
    if(fake IN_LIST arg_DRIVERS)
        add_dependencies(${target} culvert_fake_cuda)
    endif()
endfunction()

# A Criterion test.
function(culvert_add_test target)
    if(CULVERT_CRITERION)
        culvert_add_test_of_kind(criterion ${target} ${ARGN} LIBRARIES "${CRITERION_LIBRARY}")
    endif()
    if(TARGET ${target})
        target_include_directories(${target} SYSTEM PRIVATE "${CRITERION_INCLUDE_DIR}")
    endif()
endfunction()

# A test with its own main(), which exits with 0 to pass and 77 to skip.
function(culvert_add_plain_test target)
    culvert_add_test_of_kind(plain ${target} ${ARGN})
endfunction()

include(rig/cases.cmake)
culvert_add_subfolders()
