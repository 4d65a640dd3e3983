target_sources(culvert_objects PRIVATE
    arena.c backing.c box.c buffer.c copy.c crew.c detour.c foreign.c heap.c managed.c memory.c peer.c pool.c
    pressure.c scratch.c span.c staging.c)
