foreach(part builtins warp block tile text)
    culvert_add_plain_test(test_toolkit_${part} SOURCES test_${part}.cu DRIVERS gpu TIMEOUT 120)
endforeach()
