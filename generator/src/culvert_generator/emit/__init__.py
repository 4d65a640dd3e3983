"""The emit stage: descriptions to C. It reads no header."""

from collections.abc import Sequence

from ..model import Description
from . import tables
from .header import header
from .source import source
from .view import View


def emit(descriptions: Sequence[Description]) -> dict[str, str]:
    """Each file's text, by its path in the output folder."""
    views = [View(description) for description in descriptions]
    files = {
        "CMakeLists.txt": tables.cmake_lists(views),
        "include/culvert/domains.h": tables.domains_header(views),
        "src/libraries.c": tables.libraries_source(views),
        "src/statuses.c": tables.statuses_source(views),
    }
    for view in views:
        files[f"include/culvert/{view.name}.h"] = header(view)
        files[f"src/{view.name}.c"] = source(view)
    return files
