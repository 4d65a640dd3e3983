target_sources(culvert_objects PRIVATE src/statuses.c)
