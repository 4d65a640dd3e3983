add_library(culvert_test_support STATIC test.c)
target_include_directories(culvert_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(culvert_test_support PUBLIC culvert_headers)
