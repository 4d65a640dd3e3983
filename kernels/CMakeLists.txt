include(embed.cmake)

culvert_add_subfolders()
culvert_embed_kernels()
