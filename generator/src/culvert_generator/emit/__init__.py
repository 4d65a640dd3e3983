"""The emit stage: descriptions to C. It reads no header."""

from collections.abc import Sequence

from ..model import OWN, Description
from . import tables
from .header import header
from .source import source
from .view import View


def emit(descriptions: Sequence[Description]) -> dict[str, str]:
    """Each file's text, by its path in the output folder."""
    everything = [View(description) for description in descriptions]
    views = [view for view in everything if view.name != OWN]
    files = {
        "CMakeLists.txt": tables.cmake_lists(views),
        "include/culvert/domains.h": tables.domains_header([view.library for view in views]),
        "src/libraries.c": tables.libraries_source(views),
        "src/statuses.c": tables.statuses_source(everything),
    }
    for view in views:
        files[f"include/culvert/{view.name}.h"] = header(view)
        files[f"src/{view.name}.c"] = source(view)
    return files
