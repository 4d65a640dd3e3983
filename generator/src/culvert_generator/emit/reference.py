"""Emits the API reference, one Markdown page for each of Culvert's headers."""

import re
from typing import cast

from ..cdecl import declare, parameter_list
from ..merge import snapshot_at
from ..model import Description, Entry, Signature
from .text import BANNER, fill

_TOKEN = re.compile(r"(`[^`]*`)|<culvert/(\w+)\.h>|\b((?:cul|CUL)_\w+)(\(\))?|([<>*|\\\[_])")


def _page(header: str) -> str:
    return header.removesuffix(".h") + ".md"


def _facts(member: Entry) -> str:
    use = member.get("use") or member.get("callback") or {}
    facts = [use["direction"].replace("inout", "in and out")] if "direction" in use else []
    if "length" in use:
        facts.append(f"`{use['length']}` {use['unit']}")
    facts += ["may be NULL"] * (use.get("nullable") is True)
    facts += ["kept"] * (use.get("kept") is True or "lifetime" in use)
    return ", ".join(facts)


def _code(lines: list[str]) -> list[str]:
    return ["```c", *(line.replace("_Bool", "bool") for line in lines), "```", ""]


class _Reference:
    def __init__(self, description: Description):
        self.headers = description["headers"]
        self.tables = snapshot_at(description, description["releases"][-1])
        self.pages = {
            name: _page(header)
            for header, entry in self.headers.items()
            for name in entry["declares"]
        }

    def text(self, doc: str) -> str:
        """Links the names in a comment, and keeps the rest from being read as Markdown."""

        def replace(match: re.Match[str]) -> str:
            code, header, name, _, special = match.groups()
            if header and f"{header}.h" in self.headers:
                return f"[`{match[0]}`]({header}.md)"
            if name in self.pages:
                return f"[`{match[0]}`]({self.pages[name]}#{name.lower()})"
            return code or (f"\\{special}" if special else f"`{match[0]}`")

        return _TOKEN.sub(replace, doc)

    def prose(self, entry: Entry) -> list[str]:
        returns = entry.get("returns_doc")
        paragraphs = [entry.get("doc"), returns and f"Returns: {returns}"]
        return [line for text in paragraphs if text for line in (self.text(text), "")]

    def table(self, titles: tuple[str, str], members: list[Entry], middle: list[str]) -> list[str]:
        docs = [" ".join(self.text(member.get("doc", "")).split()) for member in members]
        rows = [
            f"| `{member['name']}` | {extra} | {doc} |"
            for member, extra, doc in zip(members, middle, docs, strict=True)
            if extra or doc
        ]
        return (
            [f"| {titles[0]} | {titles[1]} | |", "| --- | --- | --- |", *rows, ""] if rows else []
        )

    def members(self, title: str, members: list[Entry]) -> list[str]:
        return self.table((title, "use"), members, [_facts(member) for member in members])

    def function(self, name: str, entry: Entry) -> list[str]:
        opening = declare(entry["returns"], f"{name}(")
        code = _code(fill(opening, parameter_list(cast(Signature, entry)), ");"))
        return [*code, *self.prose(entry), *self.members("parameter", entry["parameters"])]

    def enum(self, key: str) -> list[str]:
        members = [
            {"name": n, **e} for n, e in self.tables["enumerators"].items() if e["enum"] == key
        ]
        members.sort(key=lambda member: member["value"])
        table = self.table(("name", "value"), members, [str(m["value"]) for m in members])
        return [*self.prose(self.tables["enums"][key]), *table]

    def record(self, key: str, opening: str, closing: str) -> list[str]:
        record = self.tables["records"][key]
        fields = [f"    {declare(field['type'], field['name'])};" for field in record["fields"]]
        code = _code([f"{opening}{key} {{", *fields, f"}}{closing};"])
        return [*code, *self.prose(record), *self.members("field", record["fields"])]

    def typedef(self, name: str, entry: Entry) -> list[str]:
        type_ = entry["type"]
        if "enum" in type_:
            return self.enum(type_["enum"])
        if "fields" in self.tables["records"].get(type_.get("record", ""), {}):
            return self.record(type_["record"], "typedef ", f" {name}")
        return [*_code([f"typedef {declare(type_, name)};"]), *self.prose(entry)]

    def section(self, name: str) -> list[str]:
        tables = self.tables
        if name in tables["functions"]:
            return [f"## {name}", "", *self.function(name, tables["functions"][name])]
        if name in tables["typedefs"]:
            return [f"## {name}", "", *self.typedef(name, tables["typedefs"][name])]
        if name in tables["enums"]:
            return [f"## {name.removeprefix('@')}", "", *self.enum(name)]
        if name in tables["records"]:
            return [f"## {name}", "", *self.record(name, "", "")]
        macro = tables["macros"][name]
        note = self.text(f"For C and C++ only; other languages use {macro['shorthand_for']}.")
        code = _code([f"{name}({', '.join(macro['parameters'])})"])
        return [f"## {name}", "", *code, *self.prose(macro), note, ""]

    def page(self, header: str) -> list[str]:
        entry = self.headers[header]
        sections = [line for name in entry["declares"] for line in self.section(name)]
        return [f"# `<culvert/{header}>`", "", self.text(entry["doc"]), "", *sections]

    def index(self) -> list[str]:
        lines = ["# API reference", ""]
        lines += [self.text("<culvert/handles.h> has the rules that all functions share.")]
        lines += ["The wrappers of NVIDIA's functions have [their own page](../wrappers.md).", ""]
        lines += ["| header | |", "| --- | --- |"]
        for header, entry in self.headers.items():
            summary = re.split(r"(?<=\.)\s", entry["doc"])[0]
            lines.append(f"| {self.text(f'<culvert/{header}>')} | {self.text(summary)} |")
        return lines


def reference(description: Description) -> dict[str, str]:
    """Each page's text, by its file's name."""
    writer = _Reference(description)
    pages = {_page(header): writer.page(header) for header in writer.headers}
    pages["README.md"] = writer.index()
    return {
        name: "\n".join([f"<!-- {BANNER} -->", *lines]).rstrip() + "\n"
        for name, lines in pages.items()
    }
