target_sources(culvert_objects PRIVATE
    cache.c callback.c capture.c collect.c event.c op.c resource.c stream.c timeline.c wait.c)
