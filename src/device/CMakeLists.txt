target_sources(culvert_objects PRIVATE choose.c context.c device.c leak.c properties.c)
