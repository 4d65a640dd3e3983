"""Reads and checks the TOML files that describe the libraries."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, cast, get_args, get_origin, get_type_hints, is_typeddict

from .errors import GeneratorError
from .model import OWN, Library

BUILT_IN = Path(__file__).with_name("libraries")
OWN_FILE = Path(__file__).with_name("culvert.toml")
# These would give the name of a file or a domain that Culvert has already.
_RESERVED = (OWN, "config", "domains", "libraries", "none", "schema", "statuses")


def _check(value: Any, expected: Any, where: str) -> None:
    origin, arguments = get_origin(expected), get_args(expected)
    if origin is Literal:
        if value not in arguments:
            raise GeneratorError(f"{where} must be one of {', '.join(arguments)}")
        return
    plain = dict if is_typeddict(expected) else origin or expected
    if type(value) is not plain:
        raise GeneratorError(f"{where} must be of type {plain.__name__}")
    if is_typeddict(expected):
        hints = get_type_hints(expected)
        if missing := sorted(expected.__required_keys__ - value.keys()):
            raise GeneratorError(f"{where} lacks the key '{missing[0]}'")
        for key, item in value.items():
            if key not in hints:
                raise GeneratorError(f"{where} has the unknown key '{key}'")
            _check(item, hints[key], f"{where}: {key}")
    elif origin is dict:
        for key, item in value.items():
            _check(item, arguments[1], f"{where}.{key}")
    elif origin is list:
        for item in value:
            _check(item, arguments[0], f"{where}[]")


def load_library(path: Path) -> Library:
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise GeneratorError(f"{path}: {error}") from error
    _check(data, Library, str(path))
    if not re.fullmatch(r"[a-z][a-z0-9]*", data["name"]):
        raise GeneratorError(f"{path}: name must be lower-case letters and digits")
    if path != OWN_FILE and data["name"] in _RESERVED:
        raise GeneratorError(f"{path}: the name {data['name']} is taken")
    if path != OWN_FILE and not 2 <= data["domain"] < 1 << 15:
        raise GeneratorError(f"{path}: domain must be from 2 to 32767")
    macros = data.get("version_macros", ["MAJOR", "MINOR"])
    if len(macros) != 2 or not all(re.fullmatch(r"\w+", name, re.A) for name in macros):
        raise GeneratorError(f"{path}: version_macros must name a major's macro and a minor's")
    if "version_macros" in data and (clash := {"release_macro", "version"} & data.keys()):
        raise GeneratorError(f"{path}: {min(clash)} is for CUDA's numbers, not version_macros'")
    if not re.fullmatch(r"[\w./+-]+", data["header"]):
        raise GeneratorError(f"{path}: header must be a plain file name, as an #include spells it")
    return cast(Library, data)


def load_libraries(folder: Path, further: Sequence[Path] = ()) -> list[Library]:
    """The folder's libraries and some further ones, in the order of their domains."""
    paths = sorted(folder.glob("*.toml"))
    if not paths:
        raise GeneratorError(f"{folder}: there is no TOML file here")
    libraries: list[Library] = []
    for path in [*paths, *further]:
        new = load_library(path)
        for old in libraries:
            if old["name"] == new["name"] or old["domain"] == new["domain"]:
                raise GeneratorError(f"{path}: {old['title']} has the same name or domain")
        libraries.append(new)
    return sorted(libraries, key=lambda library: library["domain"])
