# `fuzzers` makes a libFuzzer program for each parser, and fuzz_seeds, which writes their first
# inputs. Clang compiles only the parsers again; the rest comes from the static library.
find_program(CULVERT_CLANG clang NO_CACHE)
if(NOT CULVERT_CLANG OR CULVERT_SANITIZE OR CMAKE_CROSSCOMPILING OR NOT CULVERT_HAVE_NVRTC)
    return()
endif()

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
set(includes "$<TARGET_PROPERTY:fuzz_seeds,INCLUDE_DIRECTORIES>")

function(culvert_compile_for_fuzzing source list)
    cmake_path(GET source STEM name)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
    add_custom_command(OUTPUT "${object}"
        COMMAND "${CULVERT_CLANG}" -std=c11 -D_GNU_SOURCE -O1 -g ${sanitizers}
            "-I$<JOIN:${includes},;-I>" -MD -MF "${object}.d" -c "${source}" -o "${object}"
        DEPENDS "${source}" DEPFILE "${object}.d" COMMAND_EXPAND_LISTS VERBATIM)
    set(${list} ${${list}} "${object}" PARENT_SCOPE)
endfunction()

culvert_add_program(fuzz_seeds SOURCES seeds.c INTERNAL LIBRARIES culvert_test_support)
set_target_properties(fuzz_seeds PROPERTIES EXCLUDE_FROM_ALL ON)

foreach(parser exchange/tensor exchange/token module/directives module/entry module/format
        module/image module/manifest module/plan module/ptx module/symbols)
    culvert_compile_for_fuzzing("${PROJECT_SOURCE_DIR}/src/${parser}.c" parsers)
endforeach()

foreach(name dlpack entry flags image includes manifest token)
    set(objects ${parsers})
    set(program "${PROJECT_BINARY_DIR}/bin/fuzz_${name}")
    culvert_compile_for_fuzzing("${CMAKE_CURRENT_SOURCE_DIR}/fuzz_${name}.c" objects)
    add_custom_command(OUTPUT "${program}"
        COMMAND "${CULVERT_CLANG}" ${sanitizers} ${objects} $<TARGET_FILE:culvert_static>
            $<$<STREQUAL:${name},manifest>:-Wl,--wrap=culi_file_look> -o "${program}"
        DEPENDS ${objects} culvert_static COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND programs "${program}")
endforeach()

add_custom_target(fuzzers DEPENDS ${programs})
add_dependencies(fuzzers fuzz_seeds)
if(TARGET sample_fatbins)
    add_dependencies(fuzzers sample_fatbins)
endif()
