target_sources(culvert_objects PRIVATE tensor.c export.c import.c reclaim.c token.c share.c)
