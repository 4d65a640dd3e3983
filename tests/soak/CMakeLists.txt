culvert_add_plain_test(test_soak SOURCES soak.c LIBRARIES culvert_test_rig DRIVERS fake gpu)
