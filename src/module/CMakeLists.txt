include(embed.cmake)

file(GLOB toolkit CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/culvert/device/*.cuh")
culvert_embed_headers(culi_toolkit_headers "${PROJECT_SOURCE_DIR}/include" ${toolkit})

target_sources(culvert_objects PRIVATE
    format.c ptx.c image.c file.c hash.c
    entry.c disk.c cache.c
    directives.c search.c manifest.c key.c unmark.c
    toolchain.c plan.c nvrtc.c compile.c link.c build.c
    module.c symbols.c function.c kernel.c global.c
    shape.c check.c invocation.c launch.c)
