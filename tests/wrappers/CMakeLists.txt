# Stand-ins for NVIDIA's libraries, each wrong in its own way.
foreach(mock old_driver stub_driver other_runtime)
    add_library(mock_${mock} SHARED mocks/${mock}.c)
    target_link_libraries(mock_${mock} PRIVATE culvert_headers)
    list(APPEND mocks mock_${mock})
endforeach()

add_library(mock_plugin SHARED mocks/plugin.c)
target_link_libraries(mock_plugin PRIVATE culvert Threads::Threads)
list(APPEND mocks mock_plugin)

culvert_add_test(test_wrappers SOURCES
    test_loading.c test_messages.c test_per_thread.c test_toolkit.c mock.c)
culvert_add_plain_test(test_first_call SOURCES first_call.c mock.c)
foreach(test test_wrappers test_first_call)
    if(TARGET ${test})
        add_dependencies(${test} ${mocks})
    endif()
endforeach()

culvert_add_test(test_driver SOURCES test_driver.c DRIVERS gpu)

if(CULVERT_HAVE_CUDART)
    culvert_add_plain_test(test_nvcc_shared SOURCES beside_nvcc.cu DRIVERS gpu)
    culvert_add_plain_test(test_nvcc_static SOURCES beside_nvcc.cu DRIVERS gpu
        STATIC_RUNTIME NVCC_OPTIONS -DSTATIC_RUNTIME)
    culvert_add_plain_test(test_nvcc_per_thread SOURCES beside_nvcc.cu DRIVERS gpu
        NVCC_OPTIONS --default-stream=per-thread)
endif()
