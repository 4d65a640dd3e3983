# Compiler settings for everything in this project, and for nothing that consumes it.

include(CheckCCompilerFlag)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wpointer-arith
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Werror=implicit-function-declaration>"
    "$<$<COMPILE_LANGUAGE:C>:-Werror=incompatible-pointer-types>")
if(CULVERT_WERROR)
    add_compile_options(-Werror)
endif()

if(CULVERT_SANITIZE)
    add_compile_options(-fsanitize=${CULVERT_SANITIZE} -fno-sanitize-recover=all
        -fno-omit-frame-pointer -g1)
    add_link_options(-fsanitize=${CULVERT_SANITIZE})
endif()

# TLS descriptors are nearly as fast as initial-exec, and still let the library be dlopened.
check_c_compiler_flag(-mtls-dialect=gnu2 CULVERT_HAS_TLS_DESCRIPTORS)

# Adds each subfolder that has a CMakeLists.txt, support/ first.
function(culvert_add_subfolders)
    file(GLOB lists CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
    list(TRANSFORM lists REPLACE "/CMakeLists.txt$" "")
    if(support IN_LIST lists)
        list(PREPEND lists support)
        list(REMOVE_DUPLICATES lists)
    endif()
    foreach(folder IN LISTS lists)
        add_subdirectory(${folder})
    endforeach()
endfunction()
