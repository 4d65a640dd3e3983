# mpirun starts it, so it is not among the examples that run as tests.
if(CULVERT_HAVE_NCCL AND NOT CMAKE_CROSSCOMPILING)
    find_package(MPI QUIET COMPONENTS C)
    if(MPI_C_FOUND)
        culvert_add_program(example_allreduce SOURCES allreduce.c LIBRARIES MPI::MPI_C)
    else()
        message(STATUS "No example_allreduce: it needs MPI")
    endif()
endif()
