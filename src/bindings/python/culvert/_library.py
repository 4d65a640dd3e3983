"""Finds and loads libculvert. The extension module then binds to the copy that is loaded."""

import ctypes
import os
import sys

_SONAME = "libculvert.so.0"
_OLDEST_VERSION = (0, 1)


def _find() -> str:
    folders = f"{sys.prefix}/lib", f"{sys.prefix}/lib64", os.path.dirname(__file__)
    paths = (os.path.join(folder, _SONAME) for folder in folders)
    return os.environ.get("CULVERT_LIBRARY") or next(filter(os.path.exists, paths), _SONAME)


def _load(path: str) -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(path)
        loaded.cul_version.restype = ctypes.c_char_p
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"cannot load Culvert's C library: {error}; install the package again, or set "
            "CULVERT_LIBRARY to the library's file"
        ) from None
    version = loaded.cul_version().decode()
    major, minor = map(int, version.split(".")[:2])
    if major != _OLDEST_VERSION[0] or minor < _OLDEST_VERSION[1]:
        needed = ".".join(map(str, _OLDEST_VERSION))
        raise ImportError(f"{path} is Culvert {version}, but this package is for {needed}")
    return loaded


library = _load(_find())

CUDA_VERSION: int = library.cul_built_cuda_version()


def address_of(symbol: str) -> int:
    return ctypes.cast(library[symbol], ctypes.c_void_p).value or 0


def release_of(name: str) -> int:
    """The release of one of NVIDIA's libraries whose signatures and layouts this build has."""
    release: int = library.cul_nvidia_library_built_version(name.encode())
    if not release:
        raise ImportError(f"{library._name} was built without the header of {name}")
    return release
