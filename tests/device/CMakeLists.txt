set(sources test_device.c test_peers.c test_reset.c test_sweep.c)
if(CULVERT_HAVE_NVML)
    list(APPEND sources test_unused.c)
endif()
culvert_add_cases(test_device ${sources})
culvert_add_test(test_handle INTERNAL SOURCES test_handle.c)
culvert_add_plain_test(test_races SOURCES races.c LIBRARIES culvert_test_rig DRIVERS fake gpu
    TIMEOUT 120)
culvert_add_plain_test(test_exits SOURCES exits.c LIBRARIES culvert_test_rig DRIVERS fake gpu)
