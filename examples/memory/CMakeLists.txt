culvert_add_example(example_pipeline SOURCES pipeline.c)
