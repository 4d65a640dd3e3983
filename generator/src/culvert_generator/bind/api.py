"""What the emitters of every language need to know about a description."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..merge import snapshots_of
from ..model import OWN, Description, Entry, Snapshot, Type, release_number, resolve, status_enum

POINTER_BYTES = 8


class Scalar(NamedTuple):
    # As both ctypes and Rust's core::ffi spell it.
    name: str
    # As Rust spells a number of its kind and size.
    shape: str

    @property
    def size(self) -> int:
        return 1 if self.shape == "bool" else int(self.shape[1:]) // 8


SCALARS = {
    "_Bool": Scalar("c_bool", "bool"),
    "bool": Scalar("c_bool", "bool"),
    "char": Scalar("c_char", "i8"),
    "signed char": Scalar("c_schar", "i8"),
    "unsigned char": Scalar("c_uchar", "u8"),
    "short": Scalar("c_short", "i16"),
    "unsigned short": Scalar("c_ushort", "u16"),
    "int": Scalar("c_int", "i32"),
    "unsigned int": Scalar("c_uint", "u32"),
    "long": Scalar("c_long", "i64"),
    "unsigned long": Scalar("c_ulong", "u64"),
    "long long": Scalar("c_longlong", "i64"),
    "unsigned long long": Scalar("c_ulonglong", "u64"),
    "float": Scalar("c_float", "f32"),
    "double": Scalar("c_double", "f64"),
}

# The C library's typedefs, which a binding does not export, with Rust's names for them.
STANDARD_TYPEDEFS = {
    "size_t": "usize",
    "uintptr_t": "usize",
    **{f"int{bits}_t": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": f"u{bits}" for bits in (8, 16, 32, 64)},
}


class Member(NamedTuple):
    """A record's field, or with no type some bytes that a binding cannot name."""

    name: str
    type: Type | None
    offset: int
    size: int
    anonymous: bool = False


@dataclass
class Variant:
    """A declaration's text over consecutive releases. None leaves that end open."""

    text: str
    since: int | None
    until: int | None


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def is_const(type_: Type) -> bool:
    return "const" in type_.get("qualifiers", [])


class Release:
    """One release of one library."""

    def __init__(self, api: "Api", tables: Snapshot):
        self.api = api
        self.tables = tables
        self._members: dict[str, tuple[list[Member], int]] = {}

    def resolve(self, type_: Type) -> Type:
        return resolve(type_, self.tables)

    def scalar(self, type_: Type) -> Scalar | None:
        type_ = self.resolve(type_)
        if "enum" in type_:
            return self.scalar(self.tables["enums"][type_["enum"]]["type"])
        return SCALARS.get(type_.get("builtin", ""))

    def pointee(self, type_: Type) -> Type | None:
        """What a parameter points to, once an array or a function has decayed."""
        type_ = self.resolve(type_)
        return type_ if "function" in type_ else type_.get("pointer") or type_.get("array")

    def record(self, type_: Type) -> Entry | None:
        """None unless the type is a record whose fields are known."""
        key = self.resolve(type_).get("record")
        entry: Entry = self.tables["records"][key] if key else {}
        return entry if "size" in entry else None

    def measure(self, type_: Type) -> tuple[int, int] | None:
        """The size, and the alignment without attributes; None if a binding has no such type."""
        type_ = self.resolve(type_)
        if scalar := self.scalar(type_):
            return scalar.size, scalar.size
        if "pointer" in type_:
            return POINTER_BYTES, POINTER_BYTES
        if "array" in type_ and (element := self.measure(type_["array"])):
            return element[0] * (type_["length"] or 0), element[1]
        if record := self.record(type_):
            return record["size"], self._lay_out(type_["record"])[1]
        return None

    def members(self, key: str) -> list[Member]:
        """Fields and padding that give the record's layout under C's plain rules."""
        return self._lay_out(key)[0]

    def _lay_out(self, key: str) -> tuple[list[Member], int]:
        if key in self._members:
            return self._members[key]
        record = self.tables["records"][key]
        union = record["kind"] == "union"
        members: list[Member] = []
        end, widest = 0, 1
        for index, field in enumerate(record["fields"]):
            measured = self.measure(field["type"]) if "offset" in field else None
            if not measured or field["offset"] % measured[1] or measured[1] > record["align"]:
                continue
            (size, align), offset = measured, field["offset"]
            if not union and offset > _round_up(end, align):
                members.append(Member(f"_pad{end}", None, end, offset - end))
            name = field["name"] or f"anonymous{index}"
            members.append(Member(name, field["type"], offset, size, not field["name"]))
            end, widest = max(end, offset + size), max(widest, align)
        if record["size"] > _round_up(end, widest):
            start = 0 if union else end
            members.append(Member(f"_pad{start}", None, start, record["size"] - start))
        self._members[key] = members, widest
        return members, widest

    def passable(self, type_: Type) -> bool:
        """Whether a binding can pass the type by value. Padding would change its registers."""
        if self.record(type_):
            return all(member.type for member in self.members(self.resolve(type_)["record"]))
        return bool(self.pointee(type_) or self.scalar(type_))

    def is_void(self, type_: Type) -> bool:
        return self.resolve(type_).get("builtin") == "void"

    def can_call(self, signature: Entry) -> bool:
        types = [parameter["type"] for parameter in signature["parameters"]]
        types += [] if self.is_void(signature["returns"]) else [signature["returns"]]
        return not signature.get("variadic") and all(map(self.passable, types))

    def exports(self) -> Iterator[tuple[str, Entry]]:
        """Each function as libculvert exports it, under the name that its header has."""
        status = status_enum(self.api.library, self.tables)
        for name, function in self.tables["functions"].items():
            if not self.can_call(function):
                continue
            if self.api.own:
                yield name, function
                continue
            parameters, returns = list(function["parameters"]), function["returns"]
            if not self.is_void(returns) and self.resolve(returns).get("enum") != status:
                taken = [parameter["name"] for parameter in parameters]
                result = "result" + "_" * sum(other.startswith("result") for other in taken)
                target = {key: value for key, value in returns.items() if key != "qualifiers"}
                use = {"direction": "out", "form": "one", "nullable": False, "kept": False}
                parameters.append({"name": result, "type": {"pointer": target}, "use": use})
            yield name, {**function, "parameters": parameters, "returns": None}

    def values(self) -> Iterator[tuple[str, Entry]]:
        """Enumerators and constants, each with a `type` and a `value`."""
        for name, entry in self.tables["enumerators"].items():
            yield name, {**entry, "type": {"enum": entry["enum"]}}
        for name, entry in self.tables["constants"].items():
            if name not in self.tables["enumerators"]:
                yield name, entry


class Api:
    def __init__(self, description: Description):
        self.library = description["library"]
        self.name = self.library["name"]
        self.own = self.name == OWN
        # Whose release numbers it follows.
        self.numbering = self.name if "version_macros" in self.library else "cuda"
        self.releases = [Release(self, tables) for tables in snapshots_of(description).values()]
        known = description["releases"]
        # Where each release after the first begins.
        self.changes = [release_number(release) for release in known[1:]]
        self._tables = description["tables"]

    def symbol(self, function: str) -> str:
        return function if self.own else f"cul_{function}"

    def tag(self, key: str) -> str:
        """An identifier for a record or an enum. C keeps tags apart from other names; most
        languages do not."""
        name = key.split()[-1].replace(".", "_").replace("@", "")
        aliases = self._tables["typedefs"].get(name, [])
        clashes = any(key not in alias["type"].values() for alias in aliases) or any(
            name in self._tables[table] for table in ("functions", "enumerators", "constants")
        )
        return f"{name}_tag" if clashes else name

    def variants(self, render: Callable[[Release], dict[str, str]]) -> dict[str, list[Variant]]:
        """Renders each release's declarations, and joins the releases in which one is the same."""
        found: dict[str, list[Variant]] = {}
        bounds = [None, *self.changes, None]
        for index, release in enumerate(self.releases):
            since, until = bounds[index : index + 2]
            for key, text in render(release).items():
                runs = found.setdefault(key, [])
                if runs and runs[-1].text == text and runs[-1].until == since:
                    runs[-1].until = until
                else:
                    runs.append(Variant(text, since, until))
        return found


def identifier(name: str, reserved: frozenset[str]) -> str:
    return f"{name}_" if name in reserved else name


def parameter_names(signature: Entry, reserved: frozenset[str]) -> list[str]:
    return [
        identifier(parameter["name"] or f"argument{index}", reserved)
        for index, parameter in enumerate(signature["parameters"])
    ]


def wrap(opening: str, items: list[str], closing: str, indent: int, between: str = ", ") -> str:
    """A list, in as few lines of 100 columns as it takes."""
    lines = [opening]
    for index, item in enumerate(items):
        item += between if index + 1 < len(items) else ""
        if len(lines[-1]) + len(item) + (len(closing) if index + 1 == len(items) else -1) > 100:
            lines[-1:] = [lines[-1].rstrip(), " " * indent]
        lines[-1] += item
    return "\n".join(lines) + closing
