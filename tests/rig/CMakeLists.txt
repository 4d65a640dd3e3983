add_library(culvert_test_rig STATIC rig.c)
target_link_libraries(culvert_test_rig PUBLIC culvert_test_support)

if(CULVERT_CRITERION)
    add_library(culvert_test_cases STATIC case.c)
    target_link_libraries(culvert_test_cases PUBLIC culvert_test_rig)
    target_include_directories(culvert_test_cases SYSTEM PRIVATE "${CRITERION_INCLUDE_DIR}")
endif()
