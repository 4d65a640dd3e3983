"""Emits the declarations of the culvert-sys crate: a module for each description."""

import math
from collections.abc import Callable, Iterable, Sequence

from ..emit.text import BANNER
from ..model import Entry, Type
from .api import (
    STANDARD_TYPEDEFS,
    Api,
    Release,
    identifier,
    is_const,
    parameter_names,
    wrap,
)

_RESERVED = frozenset(
    """abstract as async await become box break const continue crate do dyn else enum extern false
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self
    Self static struct super trait true try type typeof unsafe unsized use virtual where while
    yield""".split()  # noqa: SIM905
)


def _is_opaque(release: Release, type_: Type) -> bool:
    return "record" in release.resolve(type_) and not release.record(type_)


def _enum(release: Release, key: str) -> str | None:
    """The name of an enum's alias, if it has a name in C."""
    return None if "@" in key or "." in key else release.api.tag(key)


def _signature(release: Release, opening: str, signature: Entry, closing: str, indent: int) -> str:
    parameters = [
        f"{name}: {_parameter(release, parameter['type'])}"
        for name, parameter in zip(
            parameter_names(signature, _RESERVED), signature["parameters"], strict=True
        )
    ]
    returns = signature["returns"]
    if returns is None:
        closing = f" -> cul_status{closing}"
    elif not release.is_void(returns):
        closing = f" -> {_type(release, returns)}{closing}"
    return wrap(opening, parameters, f"){closing}", indent)


def _parameter(release: Release, type_: Type) -> str:
    decays = release.pointee(type_) if "pointer" not in release.resolve(type_) else None
    return _type(release, {"pointer": decays} if decays else type_)


def _pointer(release: Release, target: Type) -> str:
    resolved = release.resolve(target)
    signature = dict(resolved.get("function", {}))
    if signature and release.can_call(signature):
        text = _signature(release, 'Option<unsafe extern "C" fn(', signature, ">", 0)
        return text.replace("\n", " ").replace("( ", "(")
    known = release.measure(target) or _is_opaque(release, target)
    spelled = _type(release, target) if known else "c_void"
    return f"*{'const' if is_const(resolved) else 'mut'} {spelled}"


def _type(release: Release, type_: Type) -> str:
    if "typedef" in type_:
        return STANDARD_TYPEDEFS.get(type_["typedef"], type_["typedef"])
    if "record" in type_:
        return release.api.tag(type_["record"])
    if "enum" in type_:
        underlying = release.tables["enums"][type_["enum"]]["type"]
        return _enum(release, type_["enum"]) or _type(release, underlying)
    if "array" in type_:
        return f"[{_type(release, type_['array'])}; {type_['length'] or 0}]"
    if scalar := release.scalar(type_):
        return scalar.shape if scalar.shape[0] in "bf" else scalar.name
    return _pointer(release, type_["pointer"])


def _documented(entry: Entry, text: str) -> str:
    summary = entry.get("doc", "").split("\n\n")[0]
    return "".join(f"/// {line}\n" for line in summary.splitlines()) + text


def _record(release: Release, key: str, record: Entry) -> str:
    fields = [
        f"{member.offset} {identifier(member.name, _RESERVED)}: "
        + (_type(release, member.type) if member.type else f"[u8; {member.size}]")
        for member in release.members(key)
    ]
    kind = "sized" if record.get("sized") else record["kind"]
    name = release.api.tag(key)
    return wrap(f"record!({kind} {name}, {record['size']}, {record['align']}, ", fields, ");", 4)


def _types(release: Release) -> dict[str, str]:
    tables, tag = release.tables, release.api.tag
    aliases = {
        name: _type(release, entry["type"])
        for key, entry in tables["enums"].items()
        if (name := _enum(release, key))
    }
    for name, entry in tables["typedefs"].items():
        nameable = release.measure(entry["type"]) or _is_opaque(release, entry["type"])
        if nameable and name not in STANDARD_TYPEDEFS and _type(release, entry["type"]) != name:
            aliases[name] = _type(release, entry["type"])
    return {name: f"pub type {name} = {value};" for name, value in aliases.items()} | {
        tag(key): _record(release, key, record)
        for key, record in tables["records"].items()
        if "size" in record
    }


def _constant(release: Release, entry: Entry) -> tuple[str, str] | None:
    value, scalar = entry["value"], release.scalar(entry["type"])
    target = release.resolve(release.pointee(entry["type"]) or {})
    if isinstance(value, str) and target.get("builtin") == "char":
        plain = {*range(32, 127)} - {*b'"\\'}
        escaped = "".join(chr(b) if b in plain else f"\\x{b:02x}" for b in value.encode())
        return None if "\0" in value else ("&CStr", f'c"{escaped}"')
    if isinstance(value, str) or not math.isfinite(value) or "function" in target:
        return None
    if scalar is None:
        address = int(value) % 2**64
        return (_type(release, entry["type"]), f"{address}usize as _") if target else None
    if scalar.shape == "bool":
        return "bool", str(bool(value)).lower()
    # An enum with no name holds plain `int` constants, as Culvert's statuses are.
    if "enum" in entry and not _enum(release, entry["enum"]) and -(2**31) <= value < 2**31:
        return "c_int", str(value)
    return _type(release, entry["type"]), repr(float(value) if scalar.shape[0] == "f" else value)


def _values(release: Release) -> dict[str, str]:
    return {
        name: _documented(entry, f"pub const {name}: {constant[0]} = {constant[1]};")
        for name, entry in release.values()
        if (constant := _constant(release, entry))
    }


def _functions(release: Release) -> dict[str, str]:
    texts = {}
    for name, function in release.exports():
        marks = "#[deprecated] " * (function.get("deprecated") == "declared")
        for suffix in ("", "_ptsz")[: 1 + ("per_thread_symbol" in function)]:
            opening = f"{marks}pub fn {release.api.symbol(name)}{suffix}("
            texts[name + suffix] = _documented(
                function, _signature(release, opening, function, ";", 4)
            )
    return texts


def _guarded(api: Api, render: Callable[[Release], dict[str, str]]) -> list[str]:
    lines = []
    for variant in (variant for runs in api.variants(render).values() for variant in runs):
        bounds = [f"{api.numbering}_{variant.since}"] * bool(variant.since)
        bounds += [f"not({api.numbering}_{variant.until})"] * bool(variant.until)
        if bounds:
            lines.append(f"#[cfg({f'all({bounds[0]}, {bounds[1]})' if bounds[1:] else bounds[0]})]")
        lines.append(variant.text)
    return lines


def _file(lines: Iterable[str]) -> str:
    return "\n".join([f"// {BANNER}", *lines]) + "\n"


def _module(api: Api) -> str:
    return _file(
        [
            "pub use crate::opaque::*;",
            "use core::ffi::*;",
            *([] if api.own else ["use crate::cul_status;"]),
            "",
            *_guarded(api, _values),
            "",
            *_guarded(api, _types),
            "",
            'unsafe extern "C" {',
            *_guarded(api, _functions),
            "}",
        ]
    )


def files(apis: Sequence[Api]) -> dict[str, str]:
    opaque = {
        api.tag(key)
        for api in apis
        for release in api.releases
        for key, record in release.tables["records"].items()
        if "size" not in record
    }
    modules = [
        "/// Types that are only pointed to. All modules share them, so handles pass between.",
        "pub mod opaque {",
        wrap("    opaque!(", sorted(opaque), ");", 8),
        "}",
    ]
    for api in apis:
        title = "Culvert's own API" if api.own else " ".join(api.library["title"].split())
        modules += [f"/// The raw layer of {title}.", f"pub mod {api.name};"]
    changes = sorted({(api.numbering, change) for api in apis for change in api.changes})
    pairs = [f'("{numbering}", {release})' for numbering, release in changes]
    return {
        "rust/mod.rs": _file(modules),
        "rust/releases.rs": _file([wrap("const RELEASES: &[(&str, u32)] = &[", pairs, "];", 4)]),
        **{f"rust/{api.name}.rs": _module(api) for api in apis},
    }
