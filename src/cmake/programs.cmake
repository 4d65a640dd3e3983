# Tests, benchmarks and examples. The build folder has the layout of a bundle: bin/, lib/, share/,
# programs.list, and the `run` script that reads that list.
#
# Each function takes a target name and then:
#   SOURCES file...      .c, .cpp or .cu; a program with a .cu is left out unless CULVERT_PRECOMPILE
#   INTERNAL             link the static library, and see the headers in src/
#   LIBRARIES item...    further libraries
#   NVCC_OPTIONS flag... further flags for the .cu files
#   STATIC_RUNTIME       link a .cu program with the static CUDA runtime, as nvcc does by default

set(CULVERT_PROGRAM_ARCH sm_90 CACHE STRING "nvcc's -arch for tests, benchmarks and examples")

function(culvert_compile_cuda target source object_variable)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source FILENAME name)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${target}.${name}.o")
    set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
    add_custom_command(OUTPUT "${object}"
        COMMAND "${CULVERT_NVCC}" -std=c++17 -O3 -arch=${CULVERT_PROGRAM_ARCH} --extended-lambda
            -Xfatbin -compress-all -Xcompiler -fPIC ${ARGN} "-I$<JOIN:${includes},;-I>"
            -MD -MF "${object}.d" -c "${source}" -o "${object}"
        DEPENDS "${source}" DEPFILE "${object}.d"
        COMMENT "Compiling ${name} with nvcc" COMMAND_EXPAND_LISTS VERBATIM)
    set(${object_variable} "${object}" PARENT_SCOPE)
endfunction()

# Makes the executable, unless it needs nvcc and the build has none.
function(culvert_add_program target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "INTERNAL;STATIC_RUNTIME" ""
        "SOURCES;LIBRARIES;NVCC_OPTIONS")
    if(arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "${target}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
    endif()
    set(cuda_sources ${arg_SOURCES})
    list(FILTER cuda_sources INCLUDE REGEX "\\.cu$")
    list(FILTER arg_SOURCES EXCLUDE REGEX "\\.cu$")
    if(cuda_sources AND NOT culvert_builds_cuda_programs)
        return()
    endif()

    add_executable(${target} ${arg_SOURCES})
    set_target_properties(${target} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin" BUILD_RPATH_USE_ORIGIN ON
        BUILD_RPATH "$ORIGIN/../lib")
    # An old-style rpath also serves the libraries that Criterion needs.
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
    target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS} m)
    if(arg_INTERNAL)
        target_link_libraries(${target} PRIVATE culvert_static culvert_internal)
        target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/kernels")
    else()
        target_link_libraries(${target} PRIVATE culvert)
    endif()

    foreach(source IN LISTS cuda_sources)
        culvert_compile_cuda(${target} "${source}" object ${arg_NVCC_OPTIONS})
        target_sources(${target} PRIVATE "${object}")
    endforeach()
    if(cuda_sources)
        set(runtime libcudart.so.${CULVERT_CUDA_MAJOR})
        if(arg_STATIC_RUNTIME)
            set(runtime libcudart_static.a)
        endif()
        find_library(runtime_file ${runtime} HINTS "${CULVERT_CUDA_LIBRARY_DIR}" REQUIRED NO_CACHE)
        set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
        target_link_libraries(${target} PRIVATE "${runtime_file}" stdc++ rt)
    endif()
endfunction()

# Adds a line to programs.list. `run` says what the kinds and drivers mean.
function(culvert_list_program kind name target driver seconds)
    set_property(GLOBAL APPEND_STRING PROPERTY culvert_programs
        "${kind} ${name} ${target} ${driver} ${seconds}\n")
    if(NOT kind STREQUAL bench AND BUILD_TESTING AND PROJECT_IS_TOP_LEVEL)
        add_test(NAME ${name} COMMAND "${PROJECT_BINARY_DIR}/run" one ${name})
        set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS "${kind};${driver}")
    endif()
endfunction()

function(culvert_write_program_list)
    get_property(programs GLOBAL PROPERTY culvert_programs)
    file(WRITE "${PROJECT_BINARY_DIR}/programs.list" "${programs}")
    configure_file("${PROJECT_SOURCE_DIR}/tests/support/run" "${PROJECT_BINARY_DIR}/run" COPYONLY)
endfunction()

# Copies files to share/, where programs find them as "share/NAME": `run` starts them beside it.
function(culvert_add_data)
    foreach(file IN LISTS ARGN)
        cmake_path(GET file FILENAME name)
        configure_file("${file}" "${PROJECT_BINARY_DIR}/share/${name}" COPYONLY)
    endforeach()
endfunction()

# An example also runs as a test. With no GPU it says why it stops and exits with 77.
function(culvert_add_example target)
    culvert_add_program(${target} ${ARGN})
    if(TARGET ${target})
        culvert_list_program(example ${target} ${target} gpu 300)
    endif()
endfunction()
