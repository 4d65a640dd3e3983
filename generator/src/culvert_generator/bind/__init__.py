"""Emits the raw layers of the Python and Rust bindings. It reads descriptions and nothing else."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

from ..model import Description
from . import python, rust
from .api import Api


def _rust_files(descriptions: Sequence[Description]) -> dict[str, str]:
    return rust.files([Api(description) for description in descriptions])


def emit_bindings(descriptions: Sequence[Description]) -> dict[str, str]:
    """Each file's text, by its path in the output folder."""
    apis = [Api(description) for description in descriptions]
    if not any(api.own for api in apis):
        return {}
    # Each language renders every function once for each release, which is most of a run.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as other:
        crate = other.submit(_rust_files, descriptions)
        return python.files(apis) | crate.result()
