culvert_add_subfolders()
