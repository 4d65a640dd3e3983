culvert_add_cases(test_graph fixture.c test_build.c test_capture.c test_update.c)
