set(support arrays.c model.c)
set(results test_elementwise.c test_reduce.c test_scan.c test_segments.c test_select.c test_runs.c
    test_histogram.c test_search.c test_custom.c)

culvert_add_test(test_algorithms DRIVERS gpu TIMEOUT 900 SOURCES ${support} ${results})
culvert_add_test(test_algorithms_sm75 DRIVERS gpu TIMEOUT 900 SOURCES ${support} ${results} as_sm75.c)
culvert_add_test(test_algorithms_at_scale DRIVERS gpu SOURCES ${support} test_huge.c
    test_concurrency.c)
culvert_add_test(test_algorithm_calls DRIVERS fake SOURCES ${support} test_refusals.c test_kernels.c)
if(TARGET test_algorithm_calls)
    target_compile_definitions(test_algorithm_calls PRIVATE
        TEST_PRECOMPILED=$<BOOL:${CULVERT_PRECOMPILE}>)
endif()
