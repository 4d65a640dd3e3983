target_sources(culvert_objects PRIVATE job.c merging.c numbers.c sort.c top.c)
