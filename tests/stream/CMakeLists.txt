culvert_add_cases(test_stream test_callback.c test_capture.c test_event.c test_stream.c)
