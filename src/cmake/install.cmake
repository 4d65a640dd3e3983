include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/culvert")
install(TARGETS culvert culvert_static culvert_headers EXPORT culvert)
install(DIRECTORY include/ generated/include/ "${PROJECT_BINARY_DIR}/include/" TYPE INCLUDE)
install(EXPORT culvert NAMESPACE culvert:: FILE culvert-targets.cmake DESTINATION "${package_dir}")
