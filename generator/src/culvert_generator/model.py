"""The model: plain data, in the shape that it has in generated/api/<library>.json."""

import re
from typing import Any, Literal, NotRequired, TypedDict

from .errors import GeneratorError

FORMAT = 1

# An enumerator that only fixes its enum's size. As a status, it is never returned.
SENTINEL = 0x7FFFFFFF

Unknown = Literal["unknown"]
Direction = Literal["in", "out", "inout", "unknown"]
Form = Literal["one", "array", "text", "implied", "address", "data", "unknown"]
Lifetime = Literal["call", "once", "until_release", "until_ended", "work", "unknown"]
Source = Literal["type", "documentation", "annotation", "convention"]

# The name of the description of Culvert's own API.
OWN = "culvert"


class Type(TypedDict, total=False):
    """Exactly one key from `builtin` to `function` is present."""

    builtin: str
    typedef: str
    record: str
    enum: str
    pointer: "Type"
    array: "Type"
    vector: "Type"
    atomic: "Type"
    function: "Signature"
    length: int | None
    qualifiers: list[str]


class Use(TypedDict):
    """What a function does with a pointer."""

    direction: Direction
    form: Form
    nullable: bool | Unknown
    kept: bool | Unknown
    length: NotRequired[str]
    count: NotRequired[int]
    unit: NotRequired[Literal["bytes", "elements"]]
    sized_by: NotRequired[list[str]]
    needed: NotRequired[str]
    gives_length: NotRequired[str]
    ended_by: NotRequired[list[str] | Unknown]
    part: NotRequired[str]
    source: NotRequired[Source]


class Callback(TypedDict):
    """What a function does with a function pointer."""

    lifetime: Lifetime
    nullable: bool | Unknown
    data: NotRequired[str]
    data_argument: NotRequired[int]
    release: NotRequired[str]
    ended_by: NotRequired[list[str]]
    source: NotRequired[Source]


class Parameter(TypedDict):
    name: str
    type: Type
    documented: NotRequired[Direction]
    doc: NotRequired[str]
    use: NotRequired[Use]
    callback: NotRequired[Callback]


class Signature(TypedDict):
    returns: Type
    parameters: list[Parameter]
    variadic: NotRequired[bool]


class Function(Signature):
    # None for a function that lives wholly in its header. May hold {major} and {minor}.
    symbol: str | None
    # The name in the declaration, where a macro stands for it.
    declared: NotRequired[str]
    per_thread_symbol: NotRequired[str]
    deprecated: NotRequired[Literal["declared", "documented"]]
    answers: NotRequired[list[str]]
    doc: NotRequired[str]
    returns_doc: NotRequired[str]


class Field(TypedDict):
    name: str | None
    type: Type
    # In bytes; a bit-field has bit_offset and bits instead.
    offset: NotRequired[int]
    bit_offset: NotRequired[int]
    bits: NotRequired[int]
    doc: NotRequired[str]
    use: NotRequired[Use]
    callback: NotRequired[Callback]


class Record(TypedDict):
    """An opaque record has only its kind."""

    kind: Literal["struct", "union"]
    size: NotRequired[int]
    align: NotRequired[int]
    fields: NotRequired[list[Field]]
    deprecated: NotRequired[Literal["declared"]]
    sized: NotRequired[bool]
    doc: NotRequired[str]


# Everything that a release declares, as {table: {name: entry}}. The generic stages treat all
# tables alike; schema.py has each one's keys.
Entry = dict[str, Any]
Snapshot = dict[str, dict[str, Any]]
TABLES = (
    "functions",
    "documented_statuses",
    "variables",
    "typedefs",
    "records",
    "enums",
    "enumerators",
    "constants",
    "macros",
)


class Header(TypedDict):
    doc: str
    declares: list[str]


class History(TypedDict):
    """Each name has one entry for each run of releases in which it is the same. An entry holds
    from its `since`, up to but not including its `until` if it has one."""

    releases: list[str]
    tables: dict[str, dict[str, list[Entry]]]
    headers: NotRequired[dict[str, Header]]


class Hint(TypedDict):
    statuses: list[str]
    text: str
    parameters: NotRequired[list[str]]
    path_of: NotRequired[str]


class VersionQuery(TypedDict):
    function: str
    form: Literal["packed", "major_minor"]


class Library(TypedDict):
    """A library's TOML file. docs/regenerating.md explains the keys."""

    name: str
    title: str
    domain: int
    header: str
    soname: str
    status_type: str
    reference: str
    ships_with: Literal["driver", "toolkit", "itself"]
    status_enum: NotRequired[str]
    release_macro: NotRequired[str]
    version_macros: NotRequired[list[str]]
    own_headers: NotRequired[list[str]]
    omit: NotRequired[list[str]]
    foreign_headers: NotRequired[list[str]]
    version: NotRequired[VersionQuery]
    same_major: NotRequired[bool]
    companion: NotRequired[str]
    ends_at_fork: NotRequired[bool]
    extra_header: NotRequired[str]
    per_thread_macro: NotRequired[str]
    per_thread_prologues: NotRequired[dict[str, str]]
    answers: NotRequired[list[str]]
    needs_restart: NotRequired[list[str]]
    kinds: NotRequired[dict[str, list[str]]]
    hints: NotRequired[list[Hint]]
    shorthand: NotRequired[dict[str, str]]
    handles: NotRequired[dict[str, list[str]]]
    parameters: NotRequired[dict[str, dict[str, str]]]
    fields: NotRequired[dict[str, dict[str, str]]]


class Status(TypedDict):
    code: int
    name: str
    kind: str
    answer: bool
    needs_restart: bool


class Handle(TypedDict):
    ended_by: list[str] | Unknown


class Description(History):
    format: int
    library: Library
    statuses: list[Status]
    handles: dict[str, Handle]


def release_number(release: str) -> int:
    """12.4 is 12040, as in CUDA_VERSION."""
    match = re.fullmatch(r"(0|[1-9][0-9]?)\.(0|[1-9][0-9]?)", release)
    if not match:
        raise GeneratorError(f"'{release}' is not a release; write one as 13.2")
    return int(match[1]) * 1000 + int(match[2]) * 10


def release_name(number: int) -> str:
    return f"{number // 1000}.{number % 1000 // 10}"


def resolve(type_: Type, snapshot: Snapshot) -> Type:
    """Looks through typedefs, keeping their qualifiers."""
    while "typedef" in type_:
        inner: Type = snapshot["typedefs"][type_["typedef"]]["type"]
        qualifiers = sorted({*type_.get("qualifiers", []), *inner.get("qualifiers", [])})
        type_ = {**inner, "qualifiers": qualifiers} if qualifiers else inner
    return type_


def status_enum(library: Library, snapshot: Snapshot) -> str | None:
    """The key of the library's status enum in the `enums` table."""
    if "status_enum" in library:
        return library["status_enum"]
    if library["status_type"] not in snapshot["typedefs"]:
        return None
    return resolve({"typedef": library["status_type"]}, snapshot).get("enum")
