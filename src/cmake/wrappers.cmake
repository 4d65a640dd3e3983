# Builds the wrappers of each library whose header is there, and writes <culvert/config.h>.

# Called by generated/CMakeLists.txt. Sets CULVERT_HAVE_<NAME>, in CMake and for the library's code.
function(culvert_add_wrappers name header)
    string(TOUPPER ${name} upper)
    set(folder "${CULVERT_CUDA_INCLUDE_DIR}")
    if(CULVERT_${upper}_INCLUDE_DIR)
        set(folder "${CULVERT_${upper}_INCLUDE_DIR}")
        if(NOT EXISTS "${folder}/${header}")
            message(FATAL_ERROR "CULVERT_${upper}_INCLUDE_DIR is ${folder}, which has no ${header}.")
        endif()
    endif()

    set(found 0)
    if(EXISTS "${folder}/${header}")
        set(found 1)
        target_sources(culvert_objects PRIVATE src/${name}.c)
        target_compile_definitions(culvert_internal INTERFACE CULVERT_HAVE_${upper})
        target_include_directories(culvert_headers SYSTEM INTERFACE "$<BUILD_INTERFACE:${folder}>")
        set_property(GLOBAL APPEND PROPERTY culvert_cuda_include_dirs "${folder}")
    else()
        message(STATUS "No wrappers for ${name}: pass -DCULVERT_${upper}_INCLUDE_DIR=DIR with "
            "the folder that holds ${header}")
    endif()
    set(CULVERT_HAVE_${upper} ${found} CACHE INTERNAL "")
    set_property(GLOBAL APPEND_STRING PROPERTY culvert_wrapped_libraries
        "#define CULVERT_WRAPS_${upper} ${found}\n")
endfunction()

add_subdirectory(generated)

get_property(wrapped_libraries GLOBAL PROPERTY culvert_wrapped_libraries)
configure_file(src/cmake/config.h.in include/culvert/config.h @ONLY)

configure_file(src/cmake/toolkit.h.in private/base/toolkit.h @ONLY ESCAPE_QUOTES)
