file(GLOB sources CONFIGURE_DEPENDS test_*.c)
culvert_add_test(test_base INTERNAL SOURCES ${sources})
