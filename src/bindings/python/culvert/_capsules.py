"""The capsules in which DLPack tensors pass between Python libraries.

Ours have no destructor: one written in Python would run with a consumer's exception pending, or
while the interpreter shuts down. They are listed instead, and those that nobody took are swept.
"""

import sys
from collections import deque
from ctypes import PYFUNCTYPE, c_char_p, c_int, c_void_p, py_object, pythonapi

from . import raw

_new = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", pythonapi))
_is_valid = PYFUNCTYPE(c_int, py_object, c_char_p)(("PyCapsule_IsValid", pythonapi))
_pointer = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
_rename = PYFUNCTYPE(c_int, py_object, c_char_p)(("PyCapsule_SetName", pythonapi))

# By whether the tensor is versioned. A capsule points to its name and does not copy it.
_NAMES = {True: b"dltensor_versioned", False: b"dltensor"}
_USED_NAMES = {True: b"used_dltensor_versioned", False: b"used_dltensor"}
pythonapi.Py_IncRef(py_object((*_NAMES.values(), *_USED_NAMES.values())))

_offered: deque[tuple[object, bool]] = deque()
_sweep_at = 0


def _references(offer: tuple[object, bool]) -> int:
    return sys.getrefcount(offer[0])


_UNHELD = _references((object(), True))


def sweep() -> None:
    """Deletes the tensors whose capsules were dropped unused."""
    global _sweep_at
    for _ in range(len(_offered)):
        try:
            offer = _offered.popleft()
        except IndexError:  # Another thread sweeps too.
            break
        held, versioned = _references(offer) > _UNHELD, offer[1]
        if not _is_valid(offer[0], _NAMES[versioned]):
            continue
        if held:
            _offered.append(offer)
        else:
            delete = raw.cul_dlpack_delete if versioned else raw.cul_dlpack_delete_legacy
            delete(_pointer(offer[0], _NAMES[versioned]))
    _sweep_at = 2 * len(_offered)


def wrap(managed: int, versioned: bool) -> object:
    if len(_offered) > _sweep_at:
        sweep()
    capsule = _new(managed, _NAMES[versioned], None)
    _offered.append((capsule, versioned))
    return capsule


def look(capsule: object) -> tuple[int, bool]:
    """The managed tensor, and whether it is versioned."""
    for versioned, name in _NAMES.items():
        if _is_valid(capsule, name):
            return _pointer(capsule, name), versioned
    raise TypeError("__dlpack__ gave no unused DLPack capsule")


def mark_taken(capsule: object, versioned: bool) -> None:
    _rename(capsule, _USED_NAMES[versioned])
