# Finds CUDA. Sets CULVERT_CUDA_INCLUDE_DIR, CULVERT_CUDA_VERSION (as CUDA_VERSION in cuda.h),
# CULVERT_CUDA_MAJOR, CULVERT_CUDA_MINOR, CULVERT_CUDA_LIBRARY_DIR and, to precompile, CULVERT_NVCC.

find_program(nvcc_on_path nvcc NO_CACHE)
if(nvcc_on_path)
    file(REAL_PATH "${nvcc_on_path}" nvcc_on_path)
    cmake_path(GET nvcc_on_path PARENT_PATH nvcc_dir)
    cmake_path(GET nvcc_dir PARENT_PATH nvcc_root)
endif()
find_path(CULVERT_CUDA_INCLUDE_DIR cuda.h
    HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH ${nvcc_root}
    PATHS /usr/local/cuda /opt/cuda
    PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include
    DOC "The folder that holds cuda.h")
if(NOT EXISTS "${CULVERT_CUDA_INCLUDE_DIR}/cuda.h")
    message(FATAL_ERROR "cuda.h was not found (CULVERT_CUDA_INCLUDE_DIR is "
        "'${CULVERT_CUDA_INCLUDE_DIR}'). Install a CUDA toolkit, or pass "
        "-DCULVERT_CUDA_INCLUDE_DIR=DIR with the folder that holds it.")
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${CULVERT_CUDA_INCLUDE_DIR}/cuda.h")
file(STRINGS "${CULVERT_CUDA_INCLUDE_DIR}/cuda.h" version_line REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" CULVERT_CUDA_VERSION "${version_line}")
if(NOT CULVERT_CUDA_VERSION GREATER_EQUAL 12000)
    message(FATAL_ERROR "Culvert needs CUDA 12.0 or newer, but "
        "${CULVERT_CUDA_INCLUDE_DIR}/cuda.h has CUDA_VERSION '${CULVERT_CUDA_VERSION}'.")
endif()
math(EXPR CULVERT_CUDA_MAJOR "${CULVERT_CUDA_VERSION} / 1000")
math(EXPR CULVERT_CUDA_MINOR "${CULVERT_CUDA_VERSION} % 1000 / 10")
message(STATUS "CUDA ${CULVERT_CUDA_MAJOR}.${CULVERT_CUDA_MINOR}: ${CULVERT_CUDA_INCLUDE_DIR}")

cmake_path(SET toolkit_root NORMALIZE "${CULVERT_CUDA_INCLUDE_DIR}/..")
cmake_path(APPEND toolkit_root lib64 OUTPUT_VARIABLE CULVERT_CUDA_LIBRARY_DIR)
if(NOT EXISTS "${CULVERT_CUDA_LIBRARY_DIR}")
    cmake_path(APPEND toolkit_root lib OUTPUT_VARIABLE CULVERT_CUDA_LIBRARY_DIR)
endif()

if(CULVERT_PRECOMPILE)
    find_program(CULVERT_NVCC nvcc
        HINTS "${toolkit_root}/bin" "${toolkit_root}/../../bin"
        PATHS /usr/local/cuda/bin /opt/cuda/bin)
    if(NOT CULVERT_NVCC)
        message(FATAL_ERROR "nvcc was not found. Pass -DCULVERT_NVCC=FILE, or "
            "-DCULVERT_PRECOMPILE=OFF to compile kernels on first use.")
    endif()
    # nvcc looks for its parts beside the name that it is run by, so a link to it, as in conda's
    # toolkits, does not work. A link to ccache does.
    file(REAL_PATH "${CULVERT_NVCC}" real_nvcc)
    if(real_nvcc MATCHES "/nvcc$")
        set(CULVERT_NVCC "${real_nvcc}")
    endif()
    # Kernels include no CUDA header, so any nvcc builds them. Whole programs need the headers' own.
    execute_process(COMMAND "${CULVERT_NVCC}" --version OUTPUT_VARIABLE nvcc_version)
    if(nvcc_version MATCHES "release ${CULVERT_CUDA_MAJOR}\\.${CULVERT_CUDA_MINOR},")
        set(culvert_builds_cuda_programs ON)
    else()
        message(STATUS "${CULVERT_NVCC} is not of the headers' release: tests, benchmarks and "
            "examples in CUDA C++ are left out")
    endif()
endif()
