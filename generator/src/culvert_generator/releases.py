"""Finds a release's headers in the folders that the user names."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import GeneratorError
from .model import Library, release_number
from .parse import read_release, read_version


@dataclass(frozen=True)
class Source:
    header: Path
    folders: list[Path]
    release: str


def _include_folder(given: Path, libraries: Sequence[Library]) -> Path:
    if not given.is_dir():
        raise GeneratorError(f"{given}: no such folder")
    for folder in (given, given / "include", *sorted(given.glob("targets/*/include"))):
        if any((folder / library["header"]).exists() for library in libraries):
            return folder.absolute()
    headers = ", ".join(library["header"] for library in libraries)
    raise GeneratorError(f"{given}: none of {headers} is here")


def find_sources(
    libraries: Sequence[Library], given: Sequence[Path], release: str | None
) -> dict[str, Source]:
    """A header that does not state its release takes that of the first that does."""
    folders = list(dict.fromkeys(_include_folder(folder, libraries) for folder in given))
    headers: dict[str, Path] = {}
    stated, own = {}, {}
    for library in libraries:
        paths = [folder / library["header"] for folder in folders]
        for header in filter(os.path.lexists, paths):
            if library["name"] in headers:
                first = headers[library["name"]]
                raise GeneratorError(f"both {first} and {header} were given; add one at a time")
            if not header.is_file():
                raise GeneratorError(f"{header}:1: this is not a readable file")
            headers[library["name"]] = header
            if "release_macro" in library:
                stated[library["name"]] = read_release(header, folders, library["release_macro"])
            elif "version_macros" in library:
                own[library["name"]] = read_version(header, folders, library["version_macros"])
    if release is not None:
        release_number(release)
        for name, found in stated.items():
            if found != release:
                raise GeneratorError(f"{headers[name]} is of release {found}, not {release}")
    default = release or next(iter(stated.values()), None)
    sources = {}
    for name, header in headers.items():
        chosen = own.get(name) or stated.get(name) or default
        if chosen is None:
            raise GeneratorError(f"no header in {folders[0]} states its release; pass --release")
        sources[name] = Source(header, folders, chosen)
    return sources
