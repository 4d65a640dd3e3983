# The library's targets. Each folder adds its sources to culvert_objects.

# The public include folders.
add_library(culvert_headers INTERFACE)
set_target_properties(culvert_headers PROPERTIES EXPORT_NAME headers)
target_include_directories(culvert_headers INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
    "$<BUILD_INTERFACE:${culvert_generated}/include>"
    "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_include_directories(culvert_headers SYSTEM INTERFACE
    "$<BUILD_INTERFACE:${CULVERT_CUDA_INCLUDE_DIR}>")

# What the library's own code, and tests of its internals, also see.
add_library(culvert_internal INTERFACE)
target_include_directories(culvert_internal INTERFACE
    "${PROJECT_SOURCE_DIR}/src" "${PROJECT_BINARY_DIR}/private")

add_library(culvert_objects OBJECT)
set_target_properties(culvert_objects PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(culvert_objects PUBLIC culvert_headers PRIVATE culvert_internal)
target_compile_options(culvert_objects PRIVATE -Wmissing-prototypes -fno-semantic-interposition
    -fno-plt -ffunction-sections $<$<BOOL:${CULVERT_HAS_TLS_DESCRIPTORS}>:-mtls-dialect=gnu2>)

add_library(culvert SHARED $<TARGET_OBJECTS:culvert_objects>)
add_library(culvert_static STATIC $<TARGET_OBJECTS:culvert_objects>)
add_library(culvert::culvert ALIAS culvert)
add_library(culvert::culvert_static ALIAS culvert_static)
foreach(target culvert culvert_static)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME culvert
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
        ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
    target_link_libraries(${target} PUBLIC culvert_headers
        PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
    target_compile_features(${target} INTERFACE c_std_11)
endforeach()

configure_file(src/cmake/culvert.map.in culvert.map @ONLY)
set_target_properties(culvert PROPERTIES VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS "${PROJECT_BINARY_DIR}/culvert.map")
# nodelete: threads and their destructors outlive a dlclose.
target_link_options(culvert PRIVATE "-Wl,--version-script=${PROJECT_BINARY_DIR}/culvert.map"
    LINKER:-z,nodelete LINKER:-Bsymbolic-functions LINKER:--as-needed)
if(NOT CULVERT_SANITIZE)
    target_link_options(culvert PRIVATE LINKER:--no-undefined)
endif()

# A launch passes through a dozen files, and link-time optimisation halves what they add to it. The
# archive keeps only machine code, since GCC's intermediate form is tied to one compiler release.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_OBJCOPY AND NOT CULVERT_SANITIZE)
    set(release "$<CONFIG:Release,RelWithDebInfo>")
    target_compile_options(culvert_objects PRIVATE "$<${release}:-flto;-ffat-lto-objects>")
    # Across files, GCC 13 takes a failed look-up for a success, and warns of a null object.
    target_link_options(culvert PRIVATE "$<${release}:-flto=auto;-Wno-stringop-overflow>")
    add_custom_command(TARGET culvert_static POST_BUILD VERBATIM
        COMMAND "${CMAKE_OBJCOPY}" -R .gnu.lto_* -R .gnu.debuglto_* $<TARGET_FILE:culvert_static>)
endif()
