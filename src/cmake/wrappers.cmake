# Builds the wrappers of each library whose header is there, and writes <culvert/config.h>.

# Sets `release` to MAJOR.MINOR, as the compiler expands those macros, or to nothing.
function(culvert_read_release folder header major minor)
    set(probe "${PROJECT_BINARY_DIR}/private/release_probe.c")
    file(WRITE "${probe}" "#include <${header}>\nculvert_release ${major} ${minor} end\n")
    execute_process(
        COMMAND "${CMAKE_C_COMPILER}" -E -P "-I${folder}" "-I${CULVERT_CUDA_INCLUDE_DIR}" "${probe}"
        OUTPUT_VARIABLE output ERROR_QUIET)
    set(release "" PARENT_SCOPE)
    if(output MATCHES "culvert_release ([0-9]+) ([0-9]+) end")
        set(release ${CMAKE_MATCH_1}.${CMAKE_MATCH_2} PARENT_SCOPE)
    endif()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${header}")
endfunction()

# Writes <culvert/config.h> and base/toolkit.h, with `wrapped_libraries` and `library_releases`.
function(culvert_write_config folder)
    set(templates "${PROJECT_SOURCE_DIR}/src/cmake")
    string(REPLACE "\"" "\\\"" quoted_library_dir "${CULVERT_CUDA_LIBRARY_DIR}")
    configure_file("${templates}/config.h.in" "${folder}/include/culvert/config.h" @ONLY)
    configure_file("${templates}/toolkit.h.in" "${folder}/private/base/toolkit.h" @ONLY)
endfunction()

# Sets `fits`. A release that the model lacks may have dropped or changed a function, and an
# optional library must not stop the build.
function(culvert_try_wrappers name folder header)
    set(source "${culvert_generated}/src/${name}.c")
    file(TIMESTAMP "${folder}/${header}" header_time)
    file(TIMESTAMP "${source}" source_time)
    string(MD5 key "${folder} ${CULVERT_CUDA_INCLUDE_DIR} ${header_time} ${source_time}")
    if(NOT culvert_fitting_${name} STREQUAL key)
        set(trial "${PROJECT_BINARY_DIR}/private/trial")
        culvert_write_config("${trial}")
        set(includes "${trial}/include" "${trial}/private" "${culvert_generated}/include"
            "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src" "${folder}"
            "${CULVERT_CUDA_INCLUDE_DIR}")
        list(TRANSFORM includes PREPEND -I)
        execute_process(COMMAND "${CMAKE_C_COMPILER}" -std=gnu11 -D_GNU_SOURCE -fsyntax-only
            -Werror=incompatible-pointer-types -Werror=int-conversion ${includes} "${source}"
            RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
        if(failed)
            set(fits FALSE PARENT_SCOPE)
            return()
        endif()
        set(culvert_fitting_${name} ${key} CACHE INTERNAL "")
    endif()
    set(fits TRUE PARENT_SCOPE)
endfunction()

# Called by generated/CMakeLists.txt. Sets CULVERT_HAVE_<NAME>, in CMake and for the library's code.
#   VERSION_MACROS major minor   it has numbers of its own, and is optional
#   NEWEST release               the last in its model
#   APART                        it is no part of the toolkit, so the system's folders are searched
function(culvert_add_wrappers name header)
    cmake_parse_arguments(PARSE_ARGV 2 arg "APART" "NEWEST" "VERSION_MACROS")
    string(TOUPPER ${name} upper)
    set(folder "${CULVERT_CUDA_INCLUDE_DIR}")
    if(CULVERT_${upper}_INCLUDE_DIR)
        set(folder "${CULVERT_${upper}_INCLUDE_DIR}")
        if(NOT EXISTS "${folder}/${header}")
            message(FATAL_ERROR "CULVERT_${upper}_INCLUDE_DIR is ${folder}, which has no ${header}.")
        endif()
    elseif(arg_APART)
        unset(folder)
        find_path(folder "${header}" HINTS "${CULVERT_CUDA_INCLUDE_DIR}" NO_CACHE)
    endif()
    if(arg_VERSION_MACROS)
        option(CULVERT_WITH_${upper} "Wrap ${header}, if it is there" ON)
    endif()

    set(obstacle "")
    if(arg_VERSION_MACROS AND NOT CULVERT_WITH_${upper})
        set(obstacle "CULVERT_WITH_${upper} is off")
    elseif(NOT EXISTS "${folder}/${header}")
        set(obstacle "pass -DCULVERT_${upper}_INCLUDE_DIR=DIR with the folder that holds ${header}")
    elseif(arg_VERSION_MACROS)
        culvert_read_release("${folder}" "${header}" ${arg_VERSION_MACROS})
        string(REGEX MATCH "^[0-9]+" newest_major ${arg_NEWEST})
        if(NOT release MATCHES "([0-9]+)\\.([0-9]+)")
            set(obstacle "${folder}/${header} does not compile, or states no release")
        else()
            math(EXPR number "${CMAKE_MATCH_1} * 1000 + ${CMAKE_MATCH_2} * 10")
            set(version_line "#define CULVERT_${upper}_VERSION ${number}\n")
            set(wrapped_libraries "${version_line}#define CULVERT_WRAPS_${upper} 1\n")
            string(CONCAT library_releases "#define CULI_${upper}_MAJOR \"${CMAKE_MATCH_1}\"\n"
                "#define CULI_${upper}_MINOR \"${CMAKE_MATCH_2}\"\n")
            set(fits FALSE)
            if(NOT CMAKE_MATCH_1 GREATER newest_major)
                culvert_try_wrappers(${name} "${folder}" "${header}")
            endif()
            if(fits)
                set_property(GLOBAL APPEND_STRING PROPERTY culvert_wrapped_libraries
                    "${version_line}")
                set_property(GLOBAL APPEND_STRING PROPERTY culvert_library_releases
                    "${library_releases}")
            else()
                set(obstacle "add its release, ${release}, with ./dev generate --add")
            endif()
        endif()
    endif()

    set(found 0)
    if(obstacle)
        message(STATUS "No wrappers for ${name}: ${obstacle}")
    else()
        set(found 1)
        target_sources(culvert_objects PRIVATE src/${name}.c)
        target_compile_definitions(culvert_internal INTERFACE CULVERT_HAVE_${upper})
        target_include_directories(culvert_headers SYSTEM INTERFACE "$<BUILD_INTERFACE:${folder}>")
        set_property(GLOBAL APPEND PROPERTY culvert_cuda_include_dirs "${folder}")
    endif()
    set(CULVERT_HAVE_${upper} ${found} CACHE INTERNAL "")
    set_property(GLOBAL APPEND_STRING PROPERTY culvert_wrapped_libraries
        "#define CULVERT_WRAPS_${upper} ${found}\n")
endfunction()

add_subdirectory("${culvert_generated}" generated)

get_property(wrapped_libraries GLOBAL PROPERTY culvert_wrapped_libraries)
get_property(library_releases GLOBAL PROPERTY culvert_library_releases)
culvert_write_config("${PROJECT_BINARY_DIR}")
