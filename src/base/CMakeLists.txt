file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(culvert_objects PRIVATE ${sources})
