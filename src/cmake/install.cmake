include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/culvert")
install(TARGETS culvert culvert_static culvert_headers EXPORT culvert)
install(DIRECTORY include/ "${culvert_generated}/include/" "${PROJECT_BINARY_DIR}/include/"
    TYPE INCLUDE)
install(EXPORT culvert NAMESPACE culvert:: FILE culvert-targets.cmake DESTINATION "${package_dir}")
install(DIRECTORY "${culvert_generated}/api" DESTINATION "${CMAKE_INSTALL_DATADIR}/culvert")

# The wrapper headers include NVIDIA's, so consumers get the folders that the build used.
get_property(cuda_include_dirs GLOBAL PROPERTY culvert_cuda_include_dirs)
list(REMOVE_DUPLICATES cuda_include_dirs)

configure_package_config_file(src/cmake/culvert-config.cmake.in culvert-config.cmake
    INSTALL_DESTINATION "${package_dir}")
write_basic_package_version_file(culvert-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/culvert-config.cmake"
    "${PROJECT_BINARY_DIR}/culvert-config-version.cmake" DESTINATION "${package_dir}")

# Paths in the pkg-config file start from its own folder, so the prefix can move.
file(RELATIVE_PATH pc_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" pc_prefix "${pc_prefix}")
file(RELATIVE_PATH pc_libdir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
set(pc_cuda_flags "")
foreach(folder IN LISTS cuda_include_dirs)
    if(NOT folder IN_LIST CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
        # Not -isystem, after which pkgconf prints a space unescaped.
        string(REGEX REPLACE "([ '\"#])" "\\\\\\1" folder "${folder}")
        string(APPEND pc_cuda_flags " -I${folder}")
    endif()
endforeach()
function(culvert_install_pkg_config pc_name pc_libs pc_private_libs)
    configure_file(src/cmake/culvert.pc.in ${pc_name}.pc @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/${pc_name}.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()
set(system_libs "-pthread -ldl -lm")
culvert_install_pkg_config(culvert -lculvert "${system_libs}")
# Even after pkg-config --static, a linker takes -lculvert to mean the shared library.
culvert_install_pkg_config(culvert-static "-l:libculvert.a ${system_libs}" "")
