culvert_add_plain_test(test_conformance DRIVERS fake gpu TIMEOUT 60 LIBRARIES culvert_test_rig
    SOURCES main.c world.c calls.c facts.c updates.c)
