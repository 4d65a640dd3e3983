add_executable(culvert-info main.c)
target_link_libraries(culvert-info PRIVATE culvert)
file(RELATIVE_PATH lib_from_bin "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(culvert-info PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin" BUILD_RPATH_USE_ORIGIN ON
    INSTALL_RPATH "$ORIGIN/${lib_from_bin}")
install(TARGETS culvert-info)
