# Puts files into the library. Call these in the folder whose custom commands make the files.
include_guard(GLOBAL)

# Appends to `variable` the C that defines `symbol` as a file's bytes and a terminator, with
# `symbol`_size as their number. The assembler reads megabytes in no time, where a C array is slow.
function(culvert_append_file_bytes variable symbol file)
    foreach(language assembler c)
        string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" file "${file}")
    endforeach()
    string(APPEND ${variable}
        "extern const char ${symbol}[];\n"
        "__asm__(\".pushsection .rodata.${symbol}, \\\"a\\\"\\n\"\n"
        "        \".globl ${symbol}, ${symbol}_size\\n.hidden ${symbol}, ${symbol}_size\\n\"\n"
        "        \".balign 16\\n${symbol}: .incbin \\\"${file}\\\"\\n1: .byte 0\\n\"\n"
        "        \".balign 8\\n${symbol}_size: .quad 1b - ${symbol}\\n.popsection\");\n")
    set(${variable} "${${variable}}" PARENT_SCOPE)
endfunction()

function(culvert_add_embedding symbol code)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c")
    file(CONFIGURE OUTPUT "${source}" CONTENT "@code@" @ONLY)
    set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${ARGN}")
    add_library(${symbol} OBJECT "${source}")
    set_target_properties(${symbol} PROPERTIES C_VISIBILITY_PRESET hidden)
    target_compile_options(${symbol} PRIVATE -fno-lto)
    target_link_libraries(${symbol} PRIVATE culvert_headers)
    target_sources(culvert PRIVATE $<TARGET_OBJECTS:${symbol}>)
    target_sources(culvert_static PRIVATE $<TARGET_OBJECTS:${symbol}>)
endfunction()

# Defines `const cul_header symbol[]` and `const size_t symbol_count`, for the files at the absolute
# paths that follow. Each is named by its path from `base`.
function(culvert_embed_headers symbol base)
    set(code "#include <culvert/compile.h>\n")
    set(rows "")
    set(count 0)
    foreach(file IN LISTS ARGN)
        cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${base}" OUTPUT_VARIABLE name)
        culvert_append_file_bytes(code ${symbol}_${count} "${file}")
        string(APPEND rows "    {\"${name}\", ${symbol}_${count}},\n")
        math(EXPR count "${count} + 1")
    endforeach()
    string(APPEND code "const cul_header ${symbol}[] = {\n${rows}};\n"
        "const size_t ${symbol}_count = ${count};\n")
    culvert_add_embedding(${symbol} "${code}" ${ARGN})
endfunction()
