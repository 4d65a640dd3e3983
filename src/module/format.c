#include "module/format.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

#define CUBIN_MAGIC "\177ELF"
#define FATBIN_MAGIC "\x50\xED\x55\xBA"
#define NVVM_MAGIC "\xED\x43\x4E\x7F"
#define BITCODE_MAGIC "BC\xC0\xDE"

enum {
    MACHINE_CUDA = 190,
    SYMBOL_IS_KERNEL = 0x10,
    /* The symbol type of variables in relocatable cubins. */
    SYMBOL_CUDA_OBJECT = 13,
    /* Relocatable cubins give sections that take no room in the file these types. */
    SECTION_CUDA_GLOBAL = SHT_LOPROC + 7,
    SECTION_CUDA_LOCAL = SHT_LOPROC + 9,
    SECTION_CUDA_SHARED = SHT_LOPROC + 10,
    SECTION_CUDA_RESERVED_SHARED = SHT_LOPROC + 21,
    ENTRY_PTX = 1,
    ENTRY_CUBIN = 2,
    ENTRY_LTO = 8,
    HIGHEST_CAPABILITY = 9999
};

typedef struct fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t payload_size;
} fatbin_header;

typedef struct fatbin_entry {
    uint16_t kind;
    uint16_t version;
    uint32_t header_size;
    uint64_t payload_size;
    uint32_t compressed_size;
    uint32_t unread[2];
    uint32_t capability;
} fatbin_entry;

typedef struct nvvm_header {
    uint32_t magic;
    uint16_t versions[4];
    uint16_t header_size;
    uint16_t level;
    uint32_t fields_end;
    uint32_t payload_offset;
} nvvm_header;

static void add_target(culi_format *format, const char *prefix, uint32_t capability) {
    if (capability == 0 || capability > HIGHEST_CAPABILITY) {
        return;
    }
    if ((int32_t)capability > format->capability) {
        format->capability = (int32_t)capability;
    }
    const size_t length = strlen(format->targets);
    snprintf(format->targets + length, sizeof format->targets - length, "%s%s_%" PRIu32,
             length == 0 ? "" : ", ", prefix, capability);
}

static cul_status need(culi_bytes code, uint64_t offset, uint64_t size, const char *kind,
                       const char *part) {
    if (culi_bytes_hold(code, offset, size)) {
        return CUL_OK;
    }
    return culi_fail(CUL_ERROR_INVALID_IMAGE,
                     "the %s is truncated or corrupt: it has %zu bytes, but its %s is %" PRIu64
                     " bytes from byte %" PRIu64,
                     kind, code.size, part, size, offset);
}

static cul_status fetch(culi_bytes code, uint64_t offset, void *out, size_t size, const char *kind,
                        const char *part) {
    CUL_TRY(need(code, offset, size, kind, part));
    memcpy(out, code.data + offset, size);
    return CUL_OK;
}

static cul_status corrupt(const char *kind, const char *part) {
    return culi_fail(CUL_ERROR_INVALID_IMAGE, "the %s is corrupt: its %s makes no sense", kind,
                     part);
}

static bool takes_room(const Elf64_Shdr *section) {
    const uint32_t type = section->sh_type;
    return type != SHT_NULL && type != SHT_NOBITS && type != SECTION_CUDA_GLOBAL &&
           type != SECTION_CUDA_LOCAL && type != SECTION_CUDA_SHARED &&
           type != SECTION_CUDA_RESERVED_SHARED;
}

static cul_status read_section(culi_bytes code, const Elf64_Ehdr *header, uint64_t index,
                               Elf64_Shdr *section) {
    CUL_TRY(fetch(code, header->e_shoff + index * sizeof *section, section, sizeof *section,
                  "cubin", "section table"));
    return takes_room(section)
               ? need(code, section->sh_offset, section->sh_size, "cubin", "section")
               : CUL_OK;
}

static cul_status read_symbols(culi_bytes code, const Elf64_Ehdr *header, const Elf64_Shdr *table,
                               const culi_symbol_visitor *visitor) {
    Elf64_Shdr strings;
    CUL_TRY(read_section(code, header, table->sh_link, &strings));
    if (strings.sh_type != SHT_STRTAB || strings.sh_size == 0 ||
        code.data[strings.sh_offset + strings.sh_size - 1] != '\0') {
        return corrupt("cubin", "string table");
    }
    for (uint64_t index = 0; index < table->sh_size / sizeof(Elf64_Sym); index++) {
        Elf64_Sym symbol;
        memcpy(&symbol, code.data + table->sh_offset + index * sizeof symbol, sizeof symbol);
        if (symbol.st_name >= strings.sh_size) {
            return corrupt("cubin", "symbol table");
        }
        const int type = ELF64_ST_TYPE(symbol.st_info);
        const bool is_kernel = type == STT_FUNC && (symbol.st_other & SYMBOL_IS_KERNEL);
        if (visitor != NULL && symbol.st_shndx != SHN_UNDEF &&
            (is_kernel || type == STT_OBJECT || type == SYMBOL_CUDA_OBJECT)) {
            const char *name = code.data + strings.sh_offset + symbol.st_name;
            culi_visit_symbol(visitor, culi_bytes_of(name), is_kernel);
        }
    }
    return CUL_OK;
}

static cul_status read_sections(culi_bytes code, const Elf64_Ehdr *header,
                                const culi_symbol_visitor *visitor) {
    Elf64_Shdr section;
    CUL_TRY(read_section(code, header, 0, &section));
    /* A count too large for the header stands in the first section. */
    const uint64_t count = header->e_shnum != 0 ? header->e_shnum : (uint32_t)section.sh_size;
    CUL_TRY(need(code, header->e_shoff, count * sizeof section, "cubin", "section table"));
    if (header->e_shstrndx >= count && header->e_shstrndx != SHN_XINDEX) {
        return corrupt("cubin", "header");
    }
    bool read_table = false;
    for (uint64_t index = 0; index < count; index++) {
        CUL_TRY(read_section(code, header, index, &section));
        if (section.sh_type == SHT_SYMTAB && !read_table) {
            CUL_TRY(read_symbols(code, header, &section, visitor));
            read_table = true;
        }
    }
    return CUL_OK;
}

static cul_status read_cubin(culi_bytes code, const culi_symbol_visitor *visitor,
                             uint32_t *capability) {
    Elf64_Ehdr header;
    CUL_TRY(fetch(code, 0, &header, sizeof header, "cubin", "header"));
    if (header.e_machine != MACHINE_CUDA || header.e_ident[EI_CLASS] != ELFCLASS64) {
        return culi_fail(CUL_ERROR_INVALID_IMAGE,
                         "this is an ELF file for the host and no cubin; build it with "
                         "`nvcc -cubin` or `nvcc -fatbin`");
    }
    if (header.e_shentsize != sizeof(Elf64_Shdr) ||
        (header.e_phnum != 0 && header.e_phentsize != sizeof(Elf64_Phdr))) {
        return corrupt("cubin", "header");
    }
    for (uint64_t index = 0; index < header.e_phnum; index++) {
        Elf64_Phdr segment;
        CUL_TRY(fetch(code, header.e_phoff + index * sizeof segment, &segment, sizeof segment,
                      "cubin", "segment table"));
        CUL_TRY(need(code, segment.p_offset, segment.p_filesz, "cubin", "segment"));
    }
    *capability = (header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xFF;
    return read_sections(code, &header, visitor);
}

static culi_bytes trim_text(culi_bytes text) {
    return culi_bytes_without_mark((culi_bytes){text.data, strnlen(text.data, text.size)});
}

static cul_status read_entry(const fatbin_entry *entry, culi_bytes payload,
                             const culi_symbol_visitor *visitor, culi_format *format) {
    const bool plain = entry->compressed_size == 0;
    if (entry->compressed_size > payload.size) {
        return corrupt("fatbin", "entry");
    }
    if (entry->kind == ENTRY_CUBIN) {
        add_target(format, "sm", entry->capability);
        if (plain && culi_bytes_begin_with(payload, CUBIN_MAGIC)) {
            uint32_t capability;
            return read_cubin(payload, visitor, &capability);
        }
    } else if (entry->kind == ENTRY_PTX) {
        add_target(format, "compute", entry->capability);
        if (plain) {
            int32_t capability;
            return culi_ptx_read(trim_text(payload), visitor, &capability);
        }
    } else if (entry->kind == ENTRY_LTO) {
        add_target(format, "lto", entry->capability);
        format->has_lto = true;
    }
    format->opaque = true;
    return CUL_OK;
}

static cul_status read_fatbin(culi_bytes code, const culi_symbol_visitor *visitor,
                              culi_format *format) {
    fatbin_header header;
    CUL_TRY(fetch(code, 0, &header, sizeof header, "fatbin", "header"));
    if (header.header_size < sizeof header) {
        return corrupt("fatbin", "header");
    }
    CUL_TRY(need(code, header.header_size, header.payload_size, "fatbin", "content"));
    code.size = header.header_size + header.payload_size;
    for (uint64_t at = header.header_size; at < code.size;) {
        fatbin_entry entry;
        CUL_TRY(fetch(code, at, &entry, sizeof entry, "fatbin", "entry"));
        if (entry.header_size < sizeof entry) {
            return corrupt("fatbin", "entry");
        }
        at += entry.header_size;
        CUL_TRY(need(code, at, entry.payload_size, "fatbin", "entry"));
        CUL_TRY(
            read_entry(&entry, (culi_bytes){code.data + at, entry.payload_size}, visitor, format));
        at += entry.payload_size;
    }
    return CUL_OK;
}

/* NVVM's container follows its header with tagged numbers, the first of which is ten times the
 * capability. It gives where its payload starts, but not where that ends. */
static cul_status read_nvvm(culi_bytes code, culi_format *format) {
    nvvm_header header;
    CUL_TRY(fetch(code, 0, &header, sizeof header, "LTO-IR", "header"));
    CUL_TRY(need(code, header.payload_offset, 1, "LTO-IR", "payload"));
    uint16_t field[2];
    if (culi_bytes_read(code, header.header_size, field, sizeof field) && field[0] == 1) {
        add_target(format, "lto", field[1] / 10U);
    }
    return CUL_OK;
}

cul_status culi_format_read(culi_bytes *code, const culi_symbol_visitor *visitor,
                            culi_format *format) {
    *format = (culi_format){0};
    if (culi_bytes_begin_with(*code, FATBIN_MAGIC)) {
        format->kind = CUL_CODE_FATBIN;
        return read_fatbin(*code, visitor, format);
    }
    if (culi_bytes_begin_with(*code, CUBIN_MAGIC)) {
        uint32_t capability;
        CUL_TRY(read_cubin(*code, visitor, &capability));
        format->kind = CUL_CODE_CUBIN;
        add_target(format, "sm", capability);
    } else if (culi_bytes_begin_with(*code, NVVM_MAGIC) ||
               culi_bytes_begin_with(*code, BITCODE_MAGIC)) {
        format->kind = CUL_CODE_LTO_IR;
        format->has_lto = format->opaque = true;
        return culi_bytes_begin_with(*code, NVVM_MAGIC) ? read_nvvm(*code, format) : CUL_OK;
    } else if (culi_bytes_are_utf16(*code)) {
        return culi_fail(CUL_ERROR_INVALID_IMAGE, "the text is UTF-16; save it as UTF-8");
    } else {
        int32_t capability;
        *code = trim_text(*code);
        CUL_TRY(culi_ptx_read(*code, visitor, &capability));
        format->kind = CUL_CODE_PTX;
        add_target(format, "compute", (uint32_t)capability);
    }
    return CUL_OK;
}
