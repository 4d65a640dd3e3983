file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(culvert_objects PRIVATE ${sources})
target_include_directories(culvert_objects PRIVATE "${PROJECT_SOURCE_DIR}/kernels")
culvert_add_subfolders()
