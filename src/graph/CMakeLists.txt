target_sources(culvert_objects PRIVATE build.c capture.c dot.c executable.c graph.c host.c step.c update.c)
