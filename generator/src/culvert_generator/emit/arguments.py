"""Decides how a message or a trace shows each argument; src/base/arguments.h has the codes."""

import re
from collections.abc import Sequence

from ..model import Field, Parameter, Snapshot, Type, release_number, resolve
from .text import c_string, guarded
from .view import Run, View

_FLOATS = ("float", "double", "long double")
# Addresses on the device, and bit masks, read better in hexadecimal.
_HEXADECIMAL = re.compile(r"ptr|flags|mask|handle", re.I)

Shown = tuple[str, list[str]]


def _members(key: str, snapshot: Snapshot) -> list[Field]:
    """A struct's named members, and the first member of each nameless union in it."""
    record = snapshot["records"][key]
    members = []
    for field in record.get("fields", [])[: 1 if record["kind"] == "union" else None]:
        if field["name"]:
            members.append(field)
        elif "record" in field["type"]:
            members += _members(field["type"]["record"], snapshot)
    return members


def shows_as_text(parameter: Parameter, snapshot: Snapshot) -> bool:
    """A `const char *` does, unless an annotation gives it another form."""
    pointee = resolve(parameter["type"], snapshot).get("pointer")
    return (
        pointee is not None
        and resolve(pointee, snapshot) == {"builtin": "char", "qualifiers": ["const"]}
        and parameter["use"]["form"] in ("text", "unknown")
    )


def is_host_output(parameter: Parameter) -> bool:
    use = parameter.get("use")
    return use is not None and use["direction"] == "out" and use["form"] != "address"


class Arguments:
    """Also collects the enums whose names the formats need."""

    def __init__(self, view: View):
        self._view = view
        self._enums: dict[str, str] = {}

    def _value(self, expression: str, type_: Type, snapshots: Sequence[Snapshot]) -> Shown:
        resolved = resolve(type_, snapshots[-1])
        builtin = resolved.get("builtin", "")
        if "pointer" in resolved or "array" in resolved:
            return "%p", [f"CULI_BITS({expression})"]
        if "enum" in resolved:
            identifier = re.sub(r"\W", "_", resolved["enum"].removeprefix("enum "))
            table = self._enums.setdefault(resolved["enum"], f"names_{identifier}")
            return "%e", [f"CULI_BITS({expression})", table]
        if "record" in resolved:
            return self._record(expression, type_, snapshots)
        if builtin in _FLOATS:
            return "%f", [f"(double){expression}"]
        if not re.fullmatch(r"((un)?signed|char|short|int|long|_Bool| )+", builtin):
            return "...", []
        code = "%u" if "unsigned" in builtin else "%d"
        if code == "%u" and _HEXADECIMAL.search(f"{expression} {type_.get('typedef', '')}"):
            code = "%p"
        return code, [f"CULI_BITS({expression})"]

    def _record(self, expression: str, type_: Type, snapshots: Sequence[Snapshot]) -> Shown:
        """Shows the members that all the releases have."""
        layouts = [
            {field["name"]: field["type"] for field in _members(resolve(type_, s)["record"], s)}
            for s in snapshots
        ]
        texts, values = [], []
        for name, member in layouts[-1].items():
            if "array" not in member and all(layout.get(name) == member for layout in layouts):
                text, more = self._value(f"{expression}.{name}", member, snapshots)
                texts.append(f"{name}={text}")
                values += more
        return f"{{{', '.join(texts) or '...'}}}", values

    def _parameter(self, parameter: Parameter, snapshots: Sequence[Snapshot]) -> Shown:
        name = parameter["name"]
        text, values = self._value(name, parameter["type"], snapshots)
        if shows_as_text(parameter, snapshots[-1]):
            text, values = "%s", [name]
        elif is_host_output(parameter):
            text = "%o"
        return f"{name}={text}", values

    def of(self, run: Run) -> tuple[list[str], list[str]]:
        """Each parameter's format, and the expressions for them all."""
        snapshots = [self._view.snapshots[release] for release in run.releases]
        shown = [self._parameter(parameter, snapshots) for parameter in run.function["parameters"]]
        return [text for text, _ in shown], [value for _, values in shown for value in values]

    def name_tables(self) -> list[str]:
        """Values are numbers, so one table serves every release, unless a value was renamed."""
        names: dict[str, dict[int, list[tuple[int, str]]]] = {enum: {} for enum in self._enums}
        for release, snapshot in self._view.snapshots.items():
            for name, entry in snapshot["enumerators"].items():
                if entry["enum"] in names and not entry.get("alias"):
                    history = names[entry["enum"]].setdefault(entry["value"], [])
                    if not history or history[-1][1] != name:
                        history.append((release_number(release), name))
        lines = []
        for enum, table in sorted(self._enums.items()):
            lines.append(f"CULI_NAMES({table}) = {{")
            for value, history in sorted(names[enum].items()):
                literal = value if abs(value) < 1 << 63 else f"(int64_t){value % (1 << 64):#x}"
                # The first row that matches is used, so the newest name comes first.
                for since, name in reversed(history):
                    guard = "" if since == history[0][0] else f"{self._view.built} >= {since}"
                    lines += guarded(guard, [f"    {{{literal}, {c_string(name)}}},"])
            lines += ["    {0, NULL},", "};", ""]
        return lines
