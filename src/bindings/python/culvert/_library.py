"""Finds and loads libculvert."""

import ctypes
import os
import sys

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


# It looks each function up on first use, and lets other threads run during each call.
library = _load()

CUDA_VERSION: int = library.cul_built_cuda_version()
