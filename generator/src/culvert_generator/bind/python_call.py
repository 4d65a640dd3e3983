"""Emits one Python function: a stub with its signature, and a description of C's parameters in the
words of culvert._parameters."""

import textwrap

from ..model import Entry, Type
from .api import Release, is_const, parameter_names, wrap
from .python_types import (
    RESERVED,
    annotation,
    ctype,
    is_handle,
    is_string,
    is_struct,
    prototype,
    signature_of,
)

# What Python's allocator guarantees.
_MALLOC_ALIGNMENT = 16

# They read what the driver already knows, in less time than it takes to let other threads run.
# Every other call of NVIDIA's is taken to wait.
_NEVER_WAIT = frozenset(
    (
        "cuCtxGetCurrent",
        "cuCtxGetDevice",
        "cuDeviceGet",
        "cuDeviceGetAttribute",
        "cuDeviceGetCount",
        "cuDriverGetVersion",
    )
)


def _word(name: str, *arguments: str | None) -> str:
    return f"_p.{name}({', '.join(filter(None, arguments))})"


class Call:
    def __init__(self, release: Release, name: str, function: Entry):
        self.release = release
        self.name = name
        self.function = function
        self.parameters = {p["name"]: p for p in function["parameters"]}
        self.indices = {p["name"]: index for index, p in enumerate(function["parameters"])}
        # Python's parameters, and the annotations of its results.
        self.inputs: list[str] = []
        self.results: list[str] = []
        # A callback's data and release function, which the binding supplies.
        self.supplied: dict[str, str] = {}
        for index, parameter in enumerate(function["parameters"]):
            self._claim(index, parameter)
        names = parameter_names(function, RESERVED)
        self.words = [
            self.supplied.get(parameter["name"]) or self._parameter(index, parameter, names[index])
            for index, parameter in enumerate(function["parameters"])
        ]

    def _claim(self, index: int, parameter: Entry) -> None:
        callback = parameter.get("callback", {})
        if parameter["name"] in self.supplied or not isinstance(callback.get("data_argument"), int):
            return
        if callback["data"] not in self.supplied:
            for role in ("data", "release"):
                if callback.get(role) in self.parameters:
                    self.supplied[callback[role]] = f'_p.part("{role}", of={index})'

    def _take(self, name: str, type_: str, nullable: object = False) -> None:
        self.inputs.append(f"{name}: {type_}{' | None' if nullable is not False else ''}")

    def _parameter(self, index: int, parameter: Entry, name: str) -> str:
        release, type_ = self.release, parameter["type"]
        if signature := signature_of(release, type_):
            return self._callback(index, name, signature, parameter.get("callback", {}))
        target, use = release.pointee(type_), parameter.get("use")
        if target is None or use is None or use["form"] in ("address", "data"):
            taken = annotation(release, type_)
            taken += " | _f.Span" if taken == "cul_span" else ""
            self._take(name, taken, use["nullable"] if use else False)
            return self._value(type_)
        known = release.measure(target) and use["kept"] is False
        if known and use["form"] == "one" and (word := self._one(name, target, use)):
            return word
        if known and use["direction"] == "out" and (word := self._many(target, use)):
            return word
        return self._memory(name, target, use)

    def _value(self, type_: Type) -> str:
        if scalar := self.release.scalar(type_):
            return f"_p.{'boolean' if scalar.shape == 'bool' else scalar.shape}"
        if is_struct(self.release, type_):
            return _word("struct", ctype(self.release, type_))
        return "_p.u64" if is_handle(self.release, type_) else "_p.address"

    def _callback(self, index: int, name: str, signature: Entry, callback: Entry) -> str:
        release = self.release
        has_data = self.supplied.get(callback.get("data", "")) == f'_p.part("data", of={index})'
        position = callback["data_argument"] if has_data else None
        takes = [
            "bytes" if is_string(release, p["type"]) else annotation(release, p["type"])
            for at, p in enumerate(signature["parameters"])
            if at != position
        ]
        returns = signature["returns"]
        gives = "object" if release.is_void(returns) else annotation(release, returns)
        self._take(name, f"Callable[[{', '.join(takes)}], {gives}]", callback.get("nullable"))
        lifetime = f'"{callback.get("lifetime", "unknown")}"'
        nvidia = None if release.api.own else "nvidia=True"
        return _word("callback", prototype(release, signature), str(position), lifetime, nvidia)

    def _one(self, name: str, target: Type, use: Entry) -> str | None:
        """A single output, or a number that goes both ways."""
        release, direction = self.release, use["direction"]
        record = release.record(target) if is_struct(release, target) else None
        result = annotation(release, target)
        if record and (direction == "out" or (direction == "inout" and record.get("sized"))):
            aligned = record["align"] > _MALLOC_ALIGNMENT
            alignment = f"alignment={record['align']}" if aligned else None
            word = _word("new", ctype(release, target), alignment)
        elif record or direction not in ("out", "inout") or "array" in release.resolve(target):
            return None
        elif direction == "inout":
            self._take(name, result)
            word = _word("inout", self._value(target))
        elif is_string(release, target):
            word, result = "_p.out(_p.string)", "str"
        elif use.get("ended_by") and release.pointee(target) == {"builtin": "char"}:
            word, result = _word("log", use["ended_by"][0]), "str"
        elif use.get("gives_length") in self.indices and (element := release.pointee(target)):
            counted = f"counted_by={self.indices[use['gives_length']]}"
            word, result = _word("lent_bytes", counted), "bytes"
            if not release.is_void(element):
                word = _word("lent_array", self._element(element), counted)
                result = f"list[{annotation(release, element)}]"
        else:
            word = _word("out", self._value(target))
        self.results.append(result)
        return word

    def _is_number(self, name: str, directions: tuple[str, ...]) -> bool:
        """Whether a parameter is an integer in Python, though it may be a pointer in C."""
        parameter = self.parameters.get(name)
        if parameter is None:
            return False
        if use := parameter.get("use"):
            one = use["form"] == "one" and use["kept"] is False
            return one and use["direction"] in directions
        return "in" in directions

    def _length(self, use: Entry) -> str | None:
        if "count" in use:
            return f"count={use['count']}"
        name = use.get("length", "")
        return f"length={self.indices[name]}" if self._is_number(name, ("in", "inout")) else None

    def _element(self, type_: Type) -> str:
        address = "pointer" in self.release.resolve(type_)
        return "c_uint64" if address else ctype(self.release, type_)

    def _many(self, target: Type, use: Entry) -> str | None:
        """Text or an array that the binding makes room for."""
        length = self._length(use)
        if length and use["form"] == "text":
            self.results.append("str")
            return _word("new_text", length)
        is_char = self.release.resolve(target).get("builtin") == "char"
        if not length or use["form"] != "array" or use.get("unit") != "elements" or is_char:
            return None
        needed, counted = use.get("needed", ""), None
        if self._is_number(needed, ("out", "inout")):
            counted = f"counted_by={self.indices[needed]}"
        self.results.append(f"list[{annotation(self.release, target)}]")
        return _word("new_array", self._element(target), length, counted)

    def _memory(self, name: str, target: Type, use: Entry) -> str:
        """Memory that the caller has."""
        release, form, nullable = self.release, use["form"], use["nullable"]
        reads = use["direction"] == "in" or is_const(release.resolve(target))
        if use["kept"] is True and not is_struct(release, target):
            self._take(name, "_f.Kept", nullable)
            return "_p.kept"
        if form == "text" and reads:
            self._take(name, "_f.Text", nullable)
            return "_p.text"
        if is_struct(release, target) and form != "array":
            self._take(name, annotation(release, target), nullable)
            return _word("reference", ctype(release, target))
        length = self._length(use)
        typed = release.measure(target) and release.resolve(target).get("builtin") != "char"
        if not typed or use.get("unit") == "bytes":
            self._take(name, "_f.Memory", nullable)
            return _word("readable" if reads else "writable", length)
        length = length or ("count=1" if form == "one" else None)
        if not reads:
            self._take(name, "_f.Memory", nullable)
            return _word("writable", self._element(target), length)
        if is_string(release, target):
            element, item = "c_char_p", "_f.Text"
        elif is_struct(release, target) or "array" in release.resolve(target):
            element, item = ctype(release, target), annotation(release, target)
        else:
            element = self._value(target)
            item = "_f.Kept" if release.pointee(target) else annotation(release, target)
        self._take(name, f"_f.Items[{item}]", nullable)
        return _word("items", element, length)

    def _returns(self) -> str | None:
        """None for a status that is checked. Adds any result that the call has of its own."""
        release, returns = self.release, self.function["returns"]
        # A function about statuses returns one as a value.
        if returns is None or (
            returns.get("typedef") == "cul_status" and not self.name.startswith("cul_status_")
        ):
            if not self.function.get("answers") or self.results:
                return None
            word, result = "_p.answer", "bool"
        elif release.is_void(returns):
            return "_p.nothing"
        elif is_string(release, returns):
            word, result = "_p.string", "str"
        else:
            word, result = self._value(returns), annotation(release, returns)
        self.results.insert(0, result)
        return word

    def text(self) -> str:
        doc = self.function.get("doc", "")
        options = [f"returns={word}"] if (word := self._returns()) else []
        if self.name in _NEVER_WAIT or (self.release.api.own and "Pure." in doc):
            options.append("waits=False")
        words = self.words or [""]
        described = [*words[:-1], f"{words[-1]}]", *options]
        types = self.results
        gives = f"tuple[{', '.join(types)}]" if len(types) > 1 else "".join(types) or "None"
        lines = [
            wrap("@_f.calls(lambda: [", described, ")", 8),
            wrap(f"def {self.name}(", self.inputs, f") -> {gives}:{'' if doc else ' ...'}", 8),
        ]
        if doc:
            summary = " ".join(doc.split("\n\n")[0].split()).replace("\\", "\\\\")
            quoted = '"""' + summary.replace('"', '\\"') + '"""'
            lines += textwrap.wrap(quoted, 100, initial_indent="    ", subsequent_indent="    ")
        if "per_thread_symbol" in self.function:
            lines.append(f"{self.name}_ptsz = _f.per_thread({self.name})")
        return "\n".join(lines)
