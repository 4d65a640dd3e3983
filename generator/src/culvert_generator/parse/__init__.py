"""The parse stage: one library's header, in one release, to a snapshot."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from clang.cindex import CursorKind, LinkageKind

from ..errors import GeneratorError
from ..model import SENTINEL, TABLES, Library, Snapshot, release_name, resolve, status_enum
from . import macros
from .comments import Comments
from .frontend import Cursor, Unit, end_of, fail, parse_unit, tokens
from .functions import add_per_thread_symbol, read_function, typed_names
from .types import TypeReader

_IGNORED = {
    kind.value
    for kind in (
        CursorKind.MACRO_INSTANTIATION,
        CursorKind.INCLUSION_DIRECTIVE,
        CursorKind.STATIC_ASSERT,
    )
}


def _functions_of(unit: Unit) -> dict[str, Cursor]:
    children = unit.cursor.get_children()
    return {c.spelling: c for c in children if c._kind_id == CursorKind.FUNCTION_DECL.value}


def read_release(header: Path, folders: Sequence[Path], macro: str) -> str:
    """The release that a version macro, such as CUDA_VERSION, gives."""
    parse_unit(header, folders)  # An error at the header's end would pass as one in the probes.
    unit = parse_unit(header, folders, macros.expansion_probes([macro]))
    text = macros.read_expansions(unit).get(macro, "")
    if not (text.isdigit() and 1000 <= int(text) < 100000):
        raise GeneratorError(f"{end_of(header)}: the header ends without a release in {macro}")
    return release_name(int(text))


def read_version(header: Path, folders: Sequence[Path], names: Sequence[str]) -> str:
    """The release of a library that has its own numbers, from a major's and a minor's macro."""
    found = macros.read_expansions(parse_unit(header, folders, macros.expansion_probes(names)))
    parts = [found.get(name, "") for name in names]
    if not all(part.isdigit() and int(part) < 100 for part in parts):
        parse_unit(header, folders)  # Its own error would say more.
        raise GeneratorError(f"{end_of(header)}: the header ends without numbers in {names}")
    return ".".join(str(int(part)) for part in parts)


class _Parser:
    def __init__(self, library: Library, header: Path, folders: Sequence[Path], release: str):
        self.library, self.header, self.folders, self.release = library, header, folders, release
        self.snapshot: Snapshot = {table: {} for table in TABLES}
        self.owned_files: dict[str, bool] = {}
        self.comments = Comments()
        self.types = TypeReader(self.snapshot, self.owns, self.comments)
        self.declarations: dict[str, list[Cursor]] = {}
        self.macro_definitions: dict[str, Cursor] = {}

    def owns(self, cursor: Cursor) -> bool:
        location = cursor.location
        if location.file is None or location.is_in_system_header:
            return False
        name = location.file.name
        if name not in self.owned_files:
            own = any(map(Path(name).match, self.library.get("own_headers", ["*"])))
            foreign = any(map(Path(name).match, self.library.get("foreign_headers", [])))
            self.owned_files[name] = own and not foreign
        return self.owned_files[name]

    def read_declarations(self) -> None:
        for cursor in parse_unit(self.header, self.folders, macros=True).cursor.get_children():
            kind = cursor._kind_id
            if kind in _IGNORED or not self.owns(cursor) or self.types.declaration(cursor):
                continue
            if kind == CursorKind.MACRO_DEFINITION.value:
                # Names with two underscores are the header's own plumbing.
                if not cursor.spelling.startswith("__"):
                    self.macro_definitions[cursor.spelling] = cursor
            elif kind == CursorKind.FUNCTION_DECL.value:
                if not any(fnmatchcase(cursor.spelling, p) for p in self.library.get("omit", [])):
                    self.declarations.setdefault(cursor.spelling, []).append(cursor)
            elif kind == CursorKind.VAR_DECL.value:
                self.read_variable(cursor)
            elif tokens(cursor) not in ([], [";"]):
                raise fail(cursor, "the model cannot express this declaration")

    def read_variable(self, cursor: Cursor) -> None:
        name = cursor.spelling
        if cursor.linkage == LinkageKind.EXTERNAL:
            type_ = self.types.read(cursor.type, cursor, name)
            self.snapshot["variables"][name] = {"symbol": cursor.mangled_name, "type": type_}
        elif entry := macros.constant_entry(cursor, cursor.type, self.types):
            self.snapshot["constants"][name] = entry
        else:
            raise fail(cursor, f"the model cannot express {name}, a static that is no scalar")

    def read_macros(self) -> dict[str, str]:
        """Fills `constants` and `macros`, and returns the macros that name functions."""
        probes = macros.expansion_probes(self.macro_definitions)
        expansions = macros.read_expansions(parse_unit(self.header, self.folders, probes))
        others = {}
        for name, text in expansions.items():
            if macros.is_function_like(self.macro_definitions[name]):
                entry = macros.function_like_entry(self.macro_definitions[name])
                self.snapshot["macros"][name] = entry
            elif text not in self.declarations:
                others[name] = text
        unit = parse_unit(self.header, self.folders, macros.value_probes(others))
        constants = macros.read_constants(unit, self.types)
        self.snapshot["constants"].update(constants)
        for name in others.keys() - constants.keys():
            self.snapshot["macros"][name] = {"expansion": others[name]}
        return {name: text for name, text in expansions.items() if text in self.declarations}

    def status_names(self) -> set[str]:
        enum = status_enum(self.library, self.snapshot)
        if enum is None or not self.declarations:
            raise GeneratorError(
                f"{end_of(self.header)}: the header ends without declaring the enum "
                f"{self.library['status_type']} and its functions"
            )
        codes = {
            n: e["value"] for n, e in self.snapshot["enumerators"].items() if e["enum"] == enum
        }
        for name, code in codes.items():
            if not 0 <= code < 0xFFFF and code != SENTINEL:
                at = self.types.enumerator_cursors[name]
                raise fail(at, f"{name} is {code}, which a status's 16 bits cannot hold")
        return set(codes)

    def read_functions(self, expansions: dict[str, str]) -> dict[str, Cursor]:
        statuses = self.status_names()
        names = typed_names({n: all_[-1] for n, all_ in self.declarations.items()}, expansions)
        for name, cursor in names.items():
            # nvJitLink documents a function above the symbol that it forwards to.
            versioned = f"__{name}_{self.release.replace('.', '_')}"
            documented = self.declarations[cursor.spelling] + self.declarations.get(versioned, [])
            facts = self.comments.of_function(*documented)
            function = read_function(name, cursor, facts, self.types, self.release)
            returns = resolve(function["returns"], self.snapshot).get("enum")
            if function.get("variadic") and returns != status_enum(self.library, self.snapshot):
                raise fail(cursor, f"{name} cannot be wrapped: it is variadic and has no status")
            self.snapshot["functions"][name] = function
            if listed := sorted(facts.returned_words & statuses):
                self.snapshot["documented_statuses"][name] = {"statuses": listed}
        return names

    def read_per_thread_symbols(self, names: dict[str, Cursor], macro: str) -> None:
        probes = macros.expansion_probes(names)
        unit = parse_unit(self.header, self.folders, probes, defines=[macro])
        expansions, declared = macros.read_expansions(unit), _functions_of(unit)
        reached = set(expansions.values()) | self.declarations.keys()
        for name, cursor in declared.items():
            if name not in reached and self.owns(cursor) and cursor.get_definition() is None:
                raise fail(cursor, f"the model cannot express {name}, which needs {macro}")
        for name, cursor in names.items():
            variant = declared.get(expansions.get(name, name))
            if variant is None:
                raise fail(cursor, f"the model cannot express {name}, which {macro} hides")
            function = self.snapshot["functions"][name]
            add_per_thread_symbol(name, function, cursor, variant, self.library, self.release)


def parse(library: Library, header: Path, folders: Sequence[Path], release: str) -> Snapshot:
    """Reads everything that the header and its own includes declare, or raises GeneratorError."""
    parser = _Parser(library, header, folders, release)
    parser.read_declarations()
    names = parser.read_functions(parser.read_macros())
    if "per_thread_macro" in library:
        parser.read_per_thread_symbols(names, library["per_thread_macro"])
    return parser.snapshot
