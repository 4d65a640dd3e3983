culvert_add_example(example_sort SOURCES sort.c)
