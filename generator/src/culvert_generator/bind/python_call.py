"""Emits one Python function: its inputs checked, its outputs returned, its failures raised."""

import textwrap

from ..model import Entry, Type
from .api import Release, is_const, parameter_names, wrap
from .python_types import (
    RESERVED,
    annotation,
    ctype,
    is_string,
    is_struct,
    prototype,
    signature_of,
)

# What Python's allocator guarantees.
_MALLOC_ALIGNMENT = 16


class Call:
    def __init__(self, release: Release, name: str, function: Entry):
        self.release = release
        self.name = name
        self.function = function
        self.parameters = {p["name"]: p for p in function["parameters"]}
        self.names = dict(zip(self.parameters, parameter_names(function, RESERVED), strict=False))
        self.inputs: list[str] = []
        self.locals: list[str] = []
        self.scopes: list[str] = []
        # Text of the library's that has to be freed, after a failure too.
        self.log = ""
        # Each is an expression and its annotation.
        self.results: list[tuple[str, str]] = []
        # A callback's data and release function, which the binding supplies.
        self.supplied: dict[str, str] = {}
        for parameter in function["parameters"]:
            self._claim(parameter)
        self.narrow = self._narrow_integers()
        self.arguments = [
            self.supplied.get(parameter["name"]) or self._argument(parameter, name)
            for parameter, name in zip(
                function["parameters"], parameter_names(function, RESERVED), strict=True
            )
        ]

    def _claim(self, parameter: Entry) -> None:
        callback = parameter.get("callback", {})
        if parameter["name"] in self.supplied or not isinstance(callback.get("data_argument"), int):
            return
        if callback["data"] not in self.supplied:
            for role in ("data", "release"):
                if callback.get(role) in self.parameters:
                    self.supplied[callback[role]] = f"_{self.names[parameter['name']]}.{role}"

    def _narrow_integers(self) -> dict[str, str]:
        """The 32-bit parameters and their shapes, if there are enough to check together."""
        scalars = {
            self.names[k]: self.release.scalar(p["type"]) for k, p in self.parameters.items()
        }
        found = {name: one.shape for name, one in scalars.items() if one and one.shape[1:] == "32"}
        found = {name: shape for name, shape in found.items() if shape != "f32"}
        return found if len(found) > 1 else {}

    def _guard(self) -> list[str]:
        """One test passes the usual values, which are plain integers below 2**31."""
        if not self.narrow:
            return []
        test = wrap(
            "    if (_n := ", list(self.narrow), ").__class__ is not int or _n >> 31:", 12, " | "
        )
        checks = [f"{name} = _f.{shape}({name})" for name, shape in self.narrow.items()]
        return [
            test,
            *(" " * 8 + "; ".join(checks[at : at + 3]) for at in range(0, len(checks), 3)),
        ]

    def _take(self, name: str, type_: str, nullable: object = False) -> None:
        self.inputs.append(f"{name}: {type_}{' | None' if nullable is not False else ''}")

    def _argument(self, parameter: Entry, name: str) -> str:
        release, type_ = self.release, parameter["type"]
        if signature := signature_of(release, type_):
            return self._callback(name, signature, parameter.get("callback", {}))
        target, use = release.pointee(type_), parameter.get("use")
        if target is None or use is None or use["form"] in ("address", "data"):
            self._take(name, annotation(release, type_), use["nullable"] if use else False)
            return self._value(name, type_)
        known = release.measure(target) and use["kept"] is False
        if known and use["form"] == "one" and (argument := self._one(name, target, use)):
            return argument
        if known and use["direction"] == "out" and (argument := self._many(name, target, use)):
            return argument
        return self._memory(name, target, use)

    def _value(self, name: str, type_: Type) -> str:
        if scalar := self.release.scalar(type_):
            if name in self.narrow:
                return name
            return f"{scalar.name if scalar.shape[0] in 'bf' else '_f.' + scalar.shape}({name})"
        if is_struct(self.release, type_):
            return f"_f.value({name}, {ctype(self.release, type_)})"
        return f"_h({name})"

    def _callback(self, name: str, signature: Entry, callback: Entry) -> str:
        release = self.release
        has_data = self.supplied.get(callback.get("data", "")) == f"_{name}.data"
        position = callback["data_argument"] if has_data else None
        takes = [
            "bytes" if is_string(release, p["type"]) else annotation(release, p["type"])
            for index, p in enumerate(signature["parameters"])
            if index != position
        ]
        returns = signature["returns"]
        gives = "object" if release.is_void(returns) else annotation(release, returns)
        self._take(name, f"Callable[[{', '.join(takes)}], {gives}]", callback.get("nullable"))
        lifetime = callback.get("lifetime", "unknown")
        self.scopes.append(
            f'_f.Callback({name}, {prototype(release, signature)}, {position}, "{lifetime}", '
            f"{not release.api.own}) as _{name}"
        )
        return f"_{name}.function"

    def _one(self, name: str, target: Type, use: Entry) -> str | None:
        """A single output, or a number that goes both ways."""
        release, direction = self.release, use["direction"]
        record = release.record(target) if is_struct(release, target) else None
        if record and (direction == "out" or (direction == "inout" and record.get("sized"))):
            made = f"{ctype(release, target)}()"
            if record["align"] > _MALLOC_ALIGNMENT:
                made = f"_f.aligned({ctype(release, target)}, {record['align']})"
            self.locals.append(f"_{name} = {made}")
            self.results.append((f"_{name}", annotation(release, target)))
            return f"byref(_{name})"
        if record or direction not in ("out", "inout") or "array" in release.resolve(target):
            return None
        scalar = release.scalar(target)
        holder = ctype(release, target) if scalar else "c_uint64"
        result = f"_{name}[0]", annotation(release, target)
        if direction == "inout":
            self._take(name, result[1])
        elif is_string(release, target):
            holder, result = "c_char_p", (f"_f.string(_{name}[0])", "str")
        elif use.get("ended_by") and release.pointee(target) == {"builtin": "char"}:
            self.log = f"_f.owned_string(_{name}[0], {use['ended_by'][0]})"
            result = self.log, "str"
        elif use.get("gives_length") in self.names and (element := release.pointee(target)):
            count = f"_{self.names[use['gives_length']]}[0]"
            result = f"string_at(_{name}[0], {count})", "bytes"
            if not release.is_void(element):
                copied = f"_f.borrowed(_{name}[0], {self._element(element)}, {count})"
                result = copied, f"list[{annotation(release, element)}]"
        start = f"_f.fit({name}, {holder})" if direction == "inout" else ""
        self.locals.append(f"_{name} = _f.one_{holder.removeprefix('c_')}({start})")
        self.results.append(result)
        return f"_{name}"

    def _is_number(self, name: str, directions: tuple[str, ...]) -> bool:
        """Whether a parameter is an integer in Python, though it may be a pointer in C."""
        parameter = self.parameters.get(name)
        if parameter is None:
            return False
        if use := parameter.get("use"):
            return use["form"] == "one" and use["direction"] in directions and not use["kept"]
        return "in" in directions

    def _length(self, use: Entry) -> str | None:
        if "count" in use:
            return str(use["count"])
        length = use.get("length", "")
        return self.names[length] if self._is_number(length, ("in", "inout")) else None

    def _element(self, type_: Type) -> str:
        address = "pointer" in self.release.resolve(type_)
        return "c_uint64" if address else ctype(self.release, type_)

    def _many(self, name: str, target: Type, use: Entry) -> str | None:
        """Text or an array that the binding makes room for."""
        length = self._length(use)
        if length and use["form"] == "text":
            self.locals.append(f"_{name} = create_string_buffer({length})")
            self.results.append((f"_f.string(_{name}.value)", "str"))
            return f"_{name}"
        is_char = self.release.resolve(target).get("builtin") == "char"
        if not length or use["form"] != "array" or use.get("unit") != "elements" or is_char:
            return None
        needed = use.get("needed", "")
        end = f"_{self.names[needed]}[0]" if self._is_number(needed, ("out", "inout")) else ""
        self.locals.append(f"_{name} = ({self._element(target)} * {length})()")
        self.results.append((f"_{name}[:{end}]", f"list[{annotation(self.release, target)}]"))
        return f"_{name} or None"

    def _memory(self, name: str, target: Type, use: Entry) -> str:
        """Memory that the caller has."""
        release, form, nullable = self.release, use["form"], use["nullable"]
        reads = use["direction"] == "in" or is_const(release.resolve(target))
        if use["kept"] is True and not is_struct(release, target):
            self._take(name, "_f.Kept", nullable)
            return f"_f.kept({name})"
        if form == "text" and reads:
            self._take(name, "_f.Text", nullable)
            return f"_f.text({name})"
        length = self._length(use)
        if is_struct(release, target) and form != "array":
            self._take(name, annotation(release, target), nullable)
            return f"_f.ref({name}, {ctype(release, target)})"
        convert = "_f.readable" if reads else "_f.writable"
        typed = release.measure(target) and release.resolve(target).get("builtin") != "char"
        if not typed or use.get("unit") == "bytes":
            self._take(name, "_f.Memory", nullable)
            return f"{convert}({name}{f', {length}' if length else ''})"
        element = "c_char_p" if is_string(release, target) else self._element(target)
        count = length or ("1" if form == "one" else "0")
        if not reads:
            self._take(name, "_f.Memory", nullable)
            return f"{convert}({name}, {count}, {element})"
        item = "_f.Text" if element == "c_char_p" else annotation(release, target)
        if release.pointee(target) and item == "int":
            item = "_f.Kept"
        self._take(name, f"_f.Items[{item}]", nullable)
        return f"_f.items({name}, {count}, {element})"

    def _body(self) -> list[str]:
        """The call itself. Adds any result that it has of its own."""
        release, returns = self.release, self.function["returns"]
        callee = f"_c.{release.api.symbol(self.name)}("
        # A function about statuses returns one as a value.
        checked = returns is None or (
            returns.get("typedef") == "cul_status" and not self.name.startswith("cul_status_")
        )
        if checked and self.function.get("answers") and not self.results:
            self.results.append(("not _s or _f.answer(_s)", "bool"))
        elif checked:
            failure = f"): _f.fail(_s{self.log and ', '}{self.log})"
            return [wrap(f"    if _s := {callee}", self.arguments, failure, 8)]
        elif is_string(release, returns):
            self.results.insert(0, ("_f.string(_s)", "str"))
        elif not release.is_void(returns):
            self.results.insert(0, ("_s", annotation(release, returns)))
        return [wrap(f"    {'_s = ' * bool(self.results)}{callee}", self.arguments, ")", 8)]

    def text(self) -> str:
        release, returns = self.release, self.function["returns"]
        body = self._body()
        for scope in self.scopes:
            body = [f"    with {scope}:", textwrap.indent("\n".join(body), "    ")]
        values, types = [value for value, _ in self.results], [type_ for _, type_ in self.results]
        gives = f"tuple[{', '.join(types)}]" if len(types) > 1 else "".join(types) or "None"
        lines = [wrap(f"def {self.name}(", self.inputs, f") -> {gives}:", 8)]
        if doc := self.function.get("doc"):
            summary = " ".join(doc.split("\n\n")[0].split()).replace("\\", "\\\\")
            quoted = '"""' + summary.replace('"', '\\"') + '"""'
            lines += textwrap.wrap(quoted, 100, initial_indent="    ", subsequent_indent="    ")
        lines += self._guard() + [f"    {line}" for line in self.locals] + body
        if values:
            lines.append(wrap("    return ", values, "", 8).replace("\n", " \\\n"))
        if returns and not release.is_void(returns) and ctype(release, returns) != "c_int":
            lines.append(f"_c.{self.name}.restype = {ctype(release, returns)}")
        if "per_thread_symbol" in self.function:
            lines.append(f"{self.name}_ptsz = _f.per_thread({self.name})")
        return "\n".join(lines)
