include(embed.cmake)

file(GLOB toolkit CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/culvert/device/*.cuh")
culvert_embed_headers(culi_toolkit_headers "${PROJECT_SOURCE_DIR}/include" ${toolkit})
