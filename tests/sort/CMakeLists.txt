culvert_add_test(test_sort INTERNAL DRIVERS gpu
    SOURCES huge.c merging.c numbers.c reference.c rules.c segments.c top.c)
