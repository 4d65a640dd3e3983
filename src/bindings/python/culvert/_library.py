"""Finds and loads libculvert."""

import ctypes
import os
import sys
from types import ModuleType
from typing import Any

_SONAME = "libculvert.so.0"
_OLDEST_VERSION = (0, 1)


def _load() -> ctypes.CDLL:
    in_prefix = (os.path.join(sys.prefix, folder, _SONAME) for folder in ("lib", "lib64"))
    path = os.environ.get("CULVERT_LIBRARY") or next(filter(os.path.exists, in_prefix), _SONAME)
    try:
        loaded = ctypes.CDLL(path)
        loaded.cul_version.restype = ctypes.c_char_p
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"cannot load Culvert's C library: {error}; install it into {sys.prefix}, or set "
            "CULVERT_LIBRARY to its file"
        ) from None
    version = loaded.cul_version().decode()
    major, minor = map(int, version.split(".")[:2])
    if major != _OLDEST_VERSION[0] or minor < _OLDEST_VERSION[1]:
        needed = ".".join(map(str, _OLDEST_VERSION))
        raise ImportError(f"{path} is Culvert {version}, but this package is for {needed}")
    return loaded


def _look_up(name: str) -> object:
    found = getattr(library, name)
    setattr(functions, name, found)
    return found


# It lets other threads run during each call.
library = _load()

# Each function is looked up on first use. A module then finds it sooner than `library` does.
functions: Any = ModuleType("functions")
functions.__getattr__ = _look_up

CUDA_VERSION: int = library.cul_built_cuda_version()
