# What `cpack` makes. A build belongs to one major release of CUDA, so the package's name has it.

set(CPACK_PACKAGE_NAME culvert-cuda${CULVERT_CUDA_MAJOR})
set(CPACK_PACKAGE_FILE_NAME ${CPACK_PACKAGE_NAME}-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR Culvert)
set(CPACK_PACKAGE_CONTACT Culvert CACHE STRING "The maintainer that a package names")
set(CPACK_PACKAGE_DESCRIPTION
    "Checked wrappers of CUDA, streams, memory, launches, graphs and parallel algorithms.")
set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git" "/\\.cache/" "/build[^/]*/" "/__pycache__/" "/target/")
set(CPACK_VERBATIM_VARIABLES ON)

# The packages of two majors hold the same files, so only one can be installed.
set(CPACK_DEBIAN_PACKAGE_PROVIDES culvert)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS culvert)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# This also has the package run ldconfig.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

include(CPack)
