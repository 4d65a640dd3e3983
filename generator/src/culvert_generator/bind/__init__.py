"""Emits the raw layers of the Python and Rust bindings. It reads descriptions and nothing else."""

from collections.abc import Sequence

from ..model import Description
from . import python, rust
from .api import Api


def emit_bindings(descriptions: Sequence[Description]) -> dict[str, str]:
    """Each file's text, by its path in the output folder."""
    apis = [Api(description) for description in descriptions]
    if not any(api.own for api in apis):
        return {}
    return python.files(apis) | rust.files(apis)
