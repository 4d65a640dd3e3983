target_sources(culvert_objects PRIVATE engine.c job.c merging.c narrow.c numbers.c sort.c top.c)
