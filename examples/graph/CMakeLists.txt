culvert_add_example(example_diamond SOURCES diamond.c)
