add_library(culvert_fake_cuda SHARED address.c call.c capture.c context.c control.c copy.c device.c
    event.c executable.c graph.c image.c ipc.c launch.c lock.c managed.c memory.c module.c object.c
    queue.c stream.c user_object.c virtual.c work.c)
target_link_libraries(culvert_fake_cuda PRIVATE culvert_test_support Threads::Threads)
# Its threads outlive dlclose(), and its calls to itself must not reach NVIDIA's driver.
target_link_options(culvert_fake_cuda PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic)

if(CULVERT_HAVE_NVML)
    add_library(culvert_fake_nvml SHARED nvml.c)
    target_link_libraries(culvert_fake_nvml PRIVATE culvert_test_support)
    add_dependencies(culvert_fake_cuda culvert_fake_nvml)
endif()
