foreach(part builtins warp block tile text)
    culvert_add_plain_test(test_toolkit_${part} SOURCES test_${part}.cu DRIVERS gpu TIMEOUT 120)
endforeach()

# The oldest GPU has no warp reductions or asynchronous copies. Its PTX runs on any newer one.
set(CULVERT_PROGRAM_ARCH compute_75)
foreach(part builtins warp)
    culvert_add_plain_test(test_toolkit_${part}_sm75 SOURCES test_${part}.cu DRIVERS gpu TIMEOUT 120)
endforeach()
