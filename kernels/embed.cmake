# Compiles kernels into fatbins, and embeds those and the kernels' source in the library.

include("${PROJECT_SOURCE_DIR}/src/module/embed.cmake")

set(CULVERT_ARCHITECTURES "" CACHE STRING
    "GPUs to precompile for, such as 80;90. Empty means those at hand, or else 80;90")

# Precompiles instances of the kernels in `file`, a path from kernels/, into one fatbin. An instance
# is a C++ type in namespace culi, spelled exactly as the host asks for it. Any other instance is
# compiled on first use.
function(culvert_add_kernels file)
    get_property(files GLOBAL PROPERTY culvert_kernel_files)
    list(LENGTH files image)
    set_property(GLOBAL APPEND PROPERTY culvert_kernel_files "${file}")
    set_property(GLOBAL PROPERTY culvert_kernel_instances_${image} ${ARGN})
endfunction()

# Appends to `variable` one copy of `pattern` for each further argument, which replaces its %.
function(culvert_instances variable pattern)
    foreach(item IN LISTS ARGN)
        string(REPLACE % "${item}" instance "${pattern}")
        list(APPEND ${variable} "${instance}")
    endforeach()
    set(${variable} ${${variable}} PARENT_SCOPE)
endfunction()

function(culvert_architecture_flags variable)
    set(architectures ${CULVERT_ARCHITECTURES})
    if(NOT architectures)
        execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
            OUTPUT_VARIABLE found RESULT_VARIABLE failed ERROR_QUIET)
        execute_process(COMMAND "${CULVERT_NVCC}" --list-gpu-code OUTPUT_VARIABLE known)
        string(REPLACE . "" found "${found}")
        string(REGEX MATCHALL "[0-9]+" found "${found}")
        foreach(architecture IN LISTS found)
            if(NOT failed AND architecture GREATER_EQUAL 75 AND known MATCHES "sm_${architecture}\n")
                list(APPEND architectures ${architecture})
            endif()
        endforeach()
    endif()
    if(NOT architectures)
        set(architectures 80 90)
    endif()
    list(REMOVE_DUPLICATES architectures)
    list(SORT architectures COMPARE NATURAL)
    message(STATUS "Precompiling kernels for ${architectures}")
    foreach(architecture IN LISTS architectures)
        if(NOT architecture MATCHES "^[0-9]+$" OR architecture LESS 75)
            message(FATAL_ERROR "CULVERT_ARCHITECTURES takes numbers from 75 up, such as 80;90, "
                "and not '${architecture}'.")
        endif()
        list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
    endforeach()
    list(GET architectures -1 newest)
    set(${variable} ${flags} -gencode=arch=compute_${newest},code=compute_${newest} PARENT_SCOPE)
endfunction()

function(culvert_embed_kernels)
    set(root "${CMAKE_CURRENT_SOURCE_DIR}")
    set(files "")
    if(CULVERT_PRECOMPILE)
        culvert_architecture_flags(architecture_flags)
        get_property(files GLOBAL PROPERTY culvert_kernel_files)
    endif()

    set(code "#include \"algorithms/embedded.h\"\n")
    set(rows "")
    set(fatbins "")
    set(image 0)
    foreach(file IN LISTS files)
        get_property(instances GLOBAL PROPERTY culvert_kernel_instances_${image})
        set(entries "")
        foreach(instance IN LISTS instances)
            string(MAKE_C_IDENTIFIER "culi_${instance}" symbol)
            string(APPEND entries "CULI_KERNEL(${symbol}, ${instance})\n")
            string(APPEND rows "    {\"${instance}\", \"${symbol}\", "
                "culi_image_${image}, &culi_image_${image}_size},\n")
        endforeach()
        string(MAKE_C_IDENTIFIER "${file}" stem)
        set(stem "${CMAKE_CURRENT_BINARY_DIR}/${stem}_${image}")
        file(CONFIGURE OUTPUT "${stem}.cu" @ONLY
            CONTENT "#include \"@file@\"\nnamespace culi {\n@entries@}\n")
        add_custom_command(OUTPUT "${stem}.fatbin"
            COMMAND "${CULVERT_NVCC}" -std=c++17 -fatbin -Xfatbin -compress-all ${architecture_flags}
                "-I${PROJECT_SOURCE_DIR}/include" "-I${root}" -MD -MF "${stem}.d" "${stem}.cu"
                -o "${stem}.fatbin"
            DEPENDS "${stem}.cu" DEPFILE "${stem}.d" COMMENT "Compiling the kernels of ${file}"
            VERBATIM)
        list(APPEND fatbins "${stem}.fatbin")
        culvert_append_file_bytes(code culi_image_${image} "${stem}.fatbin")
        string(APPEND code "extern const size_t culi_image_${image}_size;\n")
        math(EXPR image "${image} + 1")
    endforeach()
    string(APPEND code "const culi_precompiled culi_precompiled_kernels[] = {\n${rows}    {0}};\n")
    culvert_add_embedding(culi_precompiled_kernels "${code}" ${fatbins})
    target_include_directories(culi_precompiled_kernels PRIVATE "${PROJECT_SOURCE_DIR}/src")

    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${root}/*.cuh" "${root}/*.h")
    culvert_embed_headers(culi_kernel_sources "${root}" ${sources})
endfunction()
