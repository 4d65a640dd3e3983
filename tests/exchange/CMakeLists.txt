culvert_add_test(test_exchange_parsers SOURCES test_parsers.c INTERNAL)
culvert_add_test(test_exchange SOURCES test_dlpack.c test_share.c DRIVERS fake gpu
    LIBRARIES culvert_test_rig)
culvert_add_plain_test(test_dlpack_race SOURCES race.c DRIVERS fake gpu LIBRARIES culvert_test_rig)
culvert_add_plain_test(test_share_processes SOURCES processes.c DRIVERS gpu TIMEOUT 60
    LIBRARIES culvert_test_rig)
if(TARGET test_exchange)
    # For the layout of DLPack's structs.
    target_include_directories(test_exchange PRIVATE "${PROJECT_SOURCE_DIR}/src")
endif()
