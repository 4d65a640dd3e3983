"""Compiling and loading device code."""

import os
from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_int, c_uint64, string_at
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, TypeAlias, TypedDict, Unpack

from . import raw
from ._device import Device
from ._memory import Buffer
from ._native import Owned
from ._options import choice, fields_of, name_of
from ._values import array_of, fit, text

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

CodeKind: TypeAlias = Literal["cubin", "ptx", "lto_ir"]
Path: TypeAlias = str | os.PathLike[str]

_CODE_KINDS = {
    "cubin": raw.CUL_CODE_CUBIN,
    "ptx": raw.CUL_CODE_PTX,
    "lto_ir": raw.CUL_CODE_LTO_IR,
    "fatbin": raw.CUL_CODE_FATBIN,
}


class LinkOptions(TypedDict, total=False):
    """The fields of cul_link_options."""

    flags: Sequence[str]
    capability: int
    specific: bool
    uncached: bool
    output: CodeKind


class CompileOptions(LinkOptions, total=False):
    """The fields of cul_compile_options. `headers` maps each name to its text."""

    name: str
    headers: Mapping[str, str]
    instantiations: Sequence[str]
    link: Sequence["Image"]


def _strings(what: str, given: Sequence[str]) -> object:
    if isinstance(given, str):
        raise TypeError(f"{what} is a list of strings, not one string")
    return array_of(c_char_p, list(given))


def _shared_fields(options: LinkOptions, known: frozenset[str]) -> dict[str, object]:
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"there is no option {unknown[0]!r}")
    return {
        "flags": _strings("flags", options.get("flags", ())),
        "flag_count": len(options.get("flags", ())),
        "capability": fit(options.get("capability", 0), c_int),
        "specific": options.get("specific", False),
        "uncached": options.get("uncached", False),
        "output": choice("output", options.get("output", "cubin"), _CODE_KINDS),
    }


def _compile_options(options: CompileOptions) -> raw.cul_compile_options:
    headers = [raw.cul_header(text(k), text(v)) for k, v in options.get("headers", {}).items()]
    instantiations, link = options.get("instantiations", ()), options.get("link", ())
    return raw.cul_compile_options(
        **_shared_fields(options, CompileOptions.__optional_keys__),
        name=text(options.get("name")),
        headers=array_of(raw.cul_header, headers),
        header_count=len(headers),
        instantiations=_strings("instantiations", instantiations),
        instantiation_count=len(instantiations),
        link=array_of(c_uint64, [image.handle for image in link]),
        link_count=len(link),
    )


class Image(Owned):
    """Device code in host memory: a cubin, PTX, LTO-IR or a fatbin. It needs no GPU."""

    _release = raw.cul_image_release
    #: What the compiler or the linker said.
    log = ""

    def __init__(self, code: "ReadableBuffer"):
        view = memoryview(code)
        self.handle = raw.cul_image_create(view, view.nbytes)

    @classmethod
    def _wrap(cls, handle: int, log: str = "") -> Self:
        made = cls.__new__(cls)
        made.handle, made.log = handle, log
        return made

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls._wrap(raw.cul_image_read(path))

    @classmethod
    def compile(cls, source: str, **options: Unpack[CompileOptions]) -> Self:
        """Compiles CUDA C++ for `capability`, or finds it in the cache."""
        return cls._wrap(*raw.cul_image_compile(source, _compile_options(options)))

    @classmethod
    def compile_file(cls, path: Path, **options: Unpack[CompileOptions]) -> Self:
        return cls._wrap(*raw.cul_image_compile_file(path, _compile_options(options)))

    @classmethod
    def link(cls, inputs: Sequence["Image"], **options: Unpack[LinkOptions]) -> Self:
        settings = raw.cul_link_options(**_shared_fields(options, LinkOptions.__optional_keys__))
        handles = [image.handle for image in inputs]
        return cls._wrap(*raw.cul_image_link(handles, len(handles), settings))

    @property
    def code(self) -> bytes:
        info = raw.cul_image_get_info(self.handle)
        return string_at(info.code, info.bytes)

    @property
    def kind(self) -> str:
        return name_of(raw.cul_image_get_info(self.handle).kind, _CODE_KINDS)

    def symbol(self, instantiation: str) -> str:
        """The linker's name for one of the `instantiations`."""
        return raw.cul_image_get_symbol(self.handle, instantiation)


class KernelInfo(NamedTuple):
    symbol: str
    parameter_count: int
    max_threads_per_block: int
    registers_per_thread: int
    local_bytes_per_thread: int
    static_shared_bytes: int
    max_dynamic_shared_bytes: int
    required_cluster: tuple[int, int, int]


class Kernel(Owned):
    """One kernel, which keeps its module's code loaded. See launch()."""

    _release = raw.cul_kernel_release

    def __init__(self, module: "Module", name: str):
        self._own(module.device, raw.cul_module_get_kernel(module.handle, name))

    @property
    def info(self) -> KernelInfo:
        return KernelInfo(*fields_of(raw.cul_kernel_get_info(self.handle), KernelInfo._fields))

    @property
    def native(self) -> int:
        """The CUfunction."""
        return raw.cul_kernel_native(self.handle)

    def occupancy(self, threads_per_block: int, shared_bytes: int = 0) -> int:
        """How many blocks fit on one multiprocessor at once."""
        return raw.cul_kernel_occupancy(self.handle, threads_per_block, shared_bytes)


class Module(Owned):
    """Compiled code, loaded on a device."""

    _release = raw.cul_module_release
    #: What the compiler said.
    log = ""

    def __init__(self, device: Device, code: "Image | ReadableBuffer", *, label: str | None = None):
        options = raw.cul_module_options(label=text(label))
        if isinstance(code, Image):
            self._own(device, raw.cul_module_load_image(device.handle, code.handle, options))
        else:
            view = memoryview(code)
            self._own(device, raw.cul_module_load(device.handle, view, view.nbytes, options))

    @classmethod
    def _wrap(cls, device: Device, handle: int, log: str = "") -> Self:
        made = cls.__new__(cls)._own(device, handle)
        made.log = log
        return made

    @classmethod
    def read(cls, device: Device, path: Path, *, label: str | None = None) -> Self:
        options = raw.cul_module_options(label=text(label))
        return cls._wrap(device, raw.cul_module_load_file(device.handle, path, options))

    @classmethod
    def compile(cls, device: Device, source: str, **options: Unpack[CompileOptions]) -> Self:
        """Compiles CUDA C++ for the device, or finds it in the cache."""
        made = raw.cul_module_compile(device.handle, source, _compile_options(options))
        return cls._wrap(device, *made)

    @classmethod
    def compile_file(cls, device: Device, path: Path, **options: Unpack[CompileOptions]) -> Self:
        made = raw.cul_module_compile_file(device.handle, path, _compile_options(options))
        return cls._wrap(device, *made)

    def kernel(self, name: str) -> Kernel:
        """By its symbol, its C++ name, or an instantiation that was compiled."""
        return Kernel(self, name)

    def variable(self, name: str) -> Buffer:
        """A `__device__`, `__constant__` or `__managed__` variable."""
        return Buffer._wrap(self.device, raw.cul_module_get_global(self.handle, name))


def configure_cache(
    *,
    folder: Path | None = None,
    disk_bytes: int = 0,
    memory_bytes: int = 0,
    no_disk: bool = False,
    no_memory: bool = False,
) -> None:
    """Sets up the process's cache of compiled code afresh. Zero and None mean the defaults."""
    options = raw.cul_cache_options(
        folder=text(folder),
        disk_bytes=fit(disk_bytes, c_uint64),
        memory_bytes=fit(memory_bytes, c_uint64),
        no_disk=no_disk,
        no_memory=no_memory,
    )
    raw.cul_cache_configure(options)


def clear_cache() -> None:
    raw.cul_cache_clear()
