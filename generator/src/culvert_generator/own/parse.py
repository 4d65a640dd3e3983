"""Reads Culvert's public headers, with their comments."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from clang.cindex import CursorKind

from ..emit.tables import domains_header
from ..errors import GeneratorError
from ..merge import merge
from ..model import TABLES, Entry, Header, History, Library, Snapshot
from ..parse import macros
from ..parse.comments import TAGS, Comments
from ..parse.frontend import Cursor, fail, parse_unit
from ..parse.types import TypeReader
from . import subset

_RECORDS = (CursorKind.STRUCT_DECL, CursorKind.UNION_DECL)
_PARAMETER = re.compile(r"param(?:\[([a-z, ]+)\])? (\w+) ?(.*)", re.S)


def _prose(comment: str) -> str:
    """Paragraphs, each on one line."""
    text = re.sub(r"^[ \t]*\*", "", comment, flags=re.M)
    return "\n\n".join(" ".join(p.split()) for p in re.split(r"\n\s*\n", text) if p.strip())


def _doc(text: str) -> Entry:
    return {"doc": text.strip()} if text.strip() else {}


class _Parser:
    def __init__(self, library: Library, paths: Sequence[Path]):
        self.library = library
        self.texts = {str(path): path.read_bytes() for path in paths}
        self.snapshot: Snapshot = {table: {} for table in TABLES}
        self.types = TypeReader(self.snapshot, self.owns, Comments())
        self.headers: dict[str, Header] = {}
        for path in sorted(paths, key=lambda path: path.name):
            opening = self.texts[str(path)].decode("utf-8-sig").partition("#")[0]
            comments = re.findall(r"/\*(.*?)\*/", opening, re.S)
            self.headers[path.name] = {"doc": _prose("".join(comments[-1:])), "declares": []}

    def owns(self, cursor: Cursor) -> bool:
        return cursor.location.file is not None and cursor.location.file.name in self.texts

    def comment(self, cursor: Cursor) -> str:
        """The documentation comment that stands directly above the declaration."""
        before = self.texts[cursor.location.file.name][: cursor.extent.start.offset]
        before = before.rstrip().removesuffix(b"#define").rstrip()
        start = before.rfind(b"/*")
        documents = before.endswith(b"*/") and before.startswith(b"/**", start)
        return _prose(before[start + 3 : -2].decode()) if documents else ""

    def declare(self, cursor: Cursor, name: str) -> None:
        declared = self.headers[Path(cursor.location.file.name).name]["declares"]
        if name not in declared:
            declared.append(name)

    def document(self, cursor: Cursor, entry: Entry, parameters: list[Entry]) -> None:
        text, *tags = re.split(r"@(?=param|return)", self.comment(cursor))
        entry.update(_doc(text))
        for tag in tags:
            if match := _PARAMETER.match(tag):
                named = [p for p in parameters if p["name"] == match[2]]
                if not named:
                    raise fail(cursor, f"{cursor.spelling} has no parameter {match[2]}")
                if direction := TAGS.get((match[1] or "").replace(" ", "")):
                    named[0]["documented"] = direction
                named[0].update(_doc(match[3]))
            else:
                entry["returns_doc"] = tag.partition(" ")[2].strip()

    def read_function(self, cursor: Cursor) -> None:
        name = cursor.spelling
        entry: Entry = {"symbol": name, **self.types.signature(cursor.type, cursor)}
        self.document(cursor, entry, entry["parameters"])
        subset.check_function(cursor, entry, self.snapshot)
        self.snapshot["functions"][name] = entry
        self.declare(cursor, name)

    def read_shorthand(self, cursor: Cursor, parameters: list[str]) -> None:
        """A macro or an inline function."""
        if target := subset.check_shorthand(cursor, self.library):
            entry = {"parameters": parameters, "shorthand_for": target}
            self.snapshot["macros"][cursor.spelling] = entry | _doc(self.comment(cursor))
            self.declare(cursor, cursor.spelling)

    def read_members(self, cursor: Cursor, doc: str) -> str:
        """Returns the key of the record or enum."""
        if cursor.kind == CursorKind.ENUM_DECL:
            key = self.types.enum(cursor, f"@{next(cursor.get_children()).spelling}")
            self.snapshot["enums"][key].update(_doc(doc))
            for member in cursor.get_children():
                self.snapshot["enumerators"][member.spelling].update(_doc(self.comment(member)))
            return key
        key = self.types.record(cursor, cursor.spelling)
        record = self.snapshot["records"][key]
        for field, member in zip(record["fields"], cursor.type.get_fields(), strict=True):
            field.update(_doc(self.comment(member)))
        subset.check_record(cursor, record, self.snapshot)
        record.update(_doc(doc) | ({"sized": True} if subset.is_sized(record) else {}))
        return key

    def read_typedef(self, cursor: Cursor) -> None:
        self.types.typedef(cursor)
        entry = self.snapshot["typedefs"][cursor.spelling]
        signature = entry["type"].get("pointer", {}).get("function", {})
        self.document(cursor, entry, signature.get("parameters", []))
        subset.check_type(cursor, entry["type"], self.snapshot)
        for child in cursor.get_children():
            if child.kind in (*_RECORDS, CursorKind.ENUM_DECL) and child.is_definition():
                key = self.read_members(child, entry.get("doc", ""))
                declared = self.headers[Path(child.location.file.name).name]["declares"]
                declared[:] = [name for name in declared if name != key]
        self.declare(cursor, cursor.spelling)

    def read(self, cursor: Cursor) -> None:
        kind = cursor.kind
        if kind == CursorKind.MACRO_DEFINITION:
            takes = macros.is_function_like(cursor)
            parameters = macros.function_like_entry(cursor)["parameters"] if takes else []
            self.read_shorthand(cursor, parameters)
        elif kind == CursorKind.FUNCTION_DECL and cursor.is_definition():
            self.read_shorthand(cursor, [argument.spelling for argument in cursor.get_arguments()])
        elif kind == CursorKind.FUNCTION_DECL:
            self.read_function(cursor)
        elif kind == CursorKind.TYPEDEF_DECL:
            self.read_typedef(cursor)
        elif kind in (*_RECORDS, CursorKind.ENUM_DECL):
            if cursor.is_definition():
                self.declare(cursor, self.read_members(cursor, self.comment(cursor)))
        elif not kind.is_preprocessing() and kind != CursorKind.STATIC_ASSERT:
            raise subset.refuse(cursor, "it is no function, type or enumerator")

    def list_named_statuses(self) -> None:
        enumerators = self.snapshot["enumerators"]
        statuses = {n for n, e in enumerators.items() if e["enum"] == self.library["status_enum"]}
        for name, function in self.snapshot["functions"].items():
            listed = sorted(statuses.intersection(re.findall(r"\w+", function.get("doc", ""))))
            if listed and function["returns"] == {"typedef": self.library["status_type"]}:
                self.snapshot["documented_statuses"][name] = {"statuses": listed}


def parse_project(library: Library, project: Path, wrapped: Sequence[Library]) -> History:
    """Describes every header in include/culvert/, as the project's present version."""
    build_file, include = project / "CMakeLists.txt", (project / "include").absolute()
    version = re.search(r"project\(\w+ VERSION (\d+\.\d+)", build_file.read_text(encoding="utf-8"))
    if not version:
        raise GeneratorError(f"{build_file}: this states no version")
    paths = sorted(include.glob("culvert/*.h"))
    paths = [path for path in paths if path.name not in library["foreign_headers"]]
    with tempfile.TemporaryDirectory() as name:
        # The domains are those that this very run writes.
        folder = Path(name)
        (folder / "culvert").mkdir()
        paths.append(folder / "culvert/domains.h")
        paths[-1].write_text(domains_header(wrapped), encoding="utf-8")
        everything = folder / "everything.h"
        text = "".join(f"#include <culvert/{path.name}>\n" for path in paths)
        everything.write_text(text, encoding="utf-8")
        parser = _Parser(library, paths)
        cursors = parse_unit(everything, [folder, include], macros=True).cursor.get_children()
        # libclang lists macros first.
        for cursor in sorted(filter(parser.owns, cursors), key=lambda c: c.kind.is_preprocessing()):
            parser.read(cursor)
    parser.list_named_statuses()
    subset.check_shorthand_targets(parser.snapshot)
    return {**merge({version[1]: parser.snapshot}), "headers": parser.headers}
