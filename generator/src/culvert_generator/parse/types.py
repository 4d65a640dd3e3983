"""Reads types, and the typedefs, records and enums that they name."""

import ctypes
import re
from collections.abc import Callable

from clang import cindex
from clang.cindex import CursorKind, TypeKind

from ..model import Entry, Field, Parameter, Record, Signature, Snapshot, Type
from .comments import Comments
from .frontend import ClangType, Cursor, fail, is_deprecated, native

_BUILTINS = {
    TypeKind.VOID.value,
    *range(TypeKind.BOOL.value, TypeKind.LONGDOUBLE.value + 1),
    TypeKind.FLOAT128.value,
    32,  # _Float16, which the bindings have no name for
    TypeKind.COMPLEX.value,
}
_ARRAYS = {
    t.value for t in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY, TypeKind.VARIABLEARRAY)
}
_FUNCTIONS = {TypeKind.FUNCTIONPROTO.value, TypeKind.FUNCTIONNOPROTO.value}
_C_CONVENTION = 1


def _qualifiers(type_: ClangType) -> list[str]:
    present = {
        "const": type_.is_const_qualified(),
        "__restrict": type_.is_restrict_qualified(),
        "volatile": type_.is_volatile_qualified(),
    }
    return [name for name, found in present.items() if found]


def _deprecation(cursor: Cursor) -> Entry:
    return {"deprecated": "declared"} if is_deprecated(cursor) else {}


class TypeReader:
    """Adds each named type to the snapshot when it first meets it.

    A record or enum is keyed by its C spelling. One that has none is keyed by where it is, as in
    `struct outer.member` or `struct outer.@0`.
    """

    def __init__(self, snapshot: Snapshot, owns: Callable[[Cursor], bool], comments: Comments):
        self._snapshot = snapshot
        self._owns = owns
        self._comments = comments
        self.enumerator_cursors: dict[str, Cursor] = {}
        self._unnamed: list[tuple[Cursor, str]] = []

    def read(self, type_: ClangType, at: Cursor, context: str) -> Type:
        """`at` is the declaration that has this type, and `context` a key for a nameless one."""
        result = self._read_unqualified(type_, at, context)
        if qualifiers := _qualifiers(type_):
            if "array" in result:
                return {**result, "array": {**result["array"], "qualifiers": qualifiers}}
            return {**result, "qualifiers": qualifiers}
        return result

    def _read_unqualified(self, type_: ClangType, at: Cursor, context: str) -> Type:
        kind = type_._kind_id
        if kind in _BUILTINS:
            return {"builtin": re.sub(r"\b(const|volatile) ", "", type_.spelling)}
        if kind == TypeKind.ELABORATED.value:
            return self.read(type_.get_named_type(), at, context)
        if kind == TypeKind.TYPEDEF.value:
            return self.typedef(type_.get_declaration())
        if kind == TypeKind.POINTER.value:
            return {"pointer": self.read(type_.get_pointee(), at, f"{context}.@0")}
        if kind in _ARRAYS:
            length = type_.get_array_size()
            element = self.read(type_.get_array_element_type(), at, f"{context}.@0")
            return {"array": element, "length": length if length >= 0 else None}
        if kind == TypeKind.VECTOR.value:
            element = self.read(type_.element_type, at, context)
            return {"vector": element, "length": type_.element_count}
        if kind == TypeKind.ATOMIC.value:
            value = native("clang_Type_getValueType", cindex.Type, cindex.Type)(type_)
            value._tu = type_.translation_unit
            return {"atomic": self.read(value, at, context)}
        if kind in _FUNCTIONS:
            return {"function": self.signature(type_, at)}
        if kind == TypeKind.RECORD.value:
            return {"record": self.record(type_.get_declaration(), context)}
        if kind == TypeKind.ENUM.value:
            return {"enum": self.enum(type_.get_declaration(), context)}
        canonical = type_.get_canonical()
        if canonical._kind_id != kind:
            return self.read(canonical, at, context)
        raise fail(at, f"the model cannot express the type '{type_.spelling}' of {context}")

    def signature(self, type_: ClangType, at: Cursor) -> Signature:
        if type_._kind_id not in _FUNCTIONS:
            type_ = type_.get_canonical()  # The function was declared through a typedef.
        convention = native("clang_getFunctionTypeCallingConv", ctypes.c_int, cindex.Type)(type_)
        if convention != _C_CONVENTION:
            raise fail(at, f"the model cannot express the calling convention of {at.spelling}")
        prototyped = type_.kind == TypeKind.FUNCTIONPROTO
        types = list(type_.argument_types()) if prototyped else []
        if at.kind == CursorKind.FUNCTION_DECL and at.type.get_canonical() == type_.get_canonical():
            declared = list(at.get_arguments())
        else:
            declared = [child for child in at.get_children() if child.kind == CursorKind.PARM_DECL]
        named = len(declared) == len(types)
        parameters: list[Parameter] = []
        for index, parameter in enumerate(types):
            name = (named and declared[index].spelling) or f"arg{index}"
            cursor = declared[index] if named else at
            parameters.append(
                {"name": name, "type": self.read(parameter, cursor, f"{at.spelling}.{name}")}
            )
        returns = self.read(type_.get_result(), at, f"{at.spelling}.@result")
        signature: Signature = {"returns": returns, "parameters": parameters}
        if prototyped and type_.is_function_variadic():
            signature["variadic"] = True
        return signature

    def typedef(self, cursor: Cursor) -> Type:
        name = cursor.spelling
        if name == "__builtin_va_list":
            return {"builtin": name}
        table = self._snapshot["typedefs"]
        if name not in table:
            entry: Entry = {}
            table[name] = entry
            target = cursor.underlying_typedef_type
            if target.get_canonical().spelling.startswith("struct __va_list"):
                entry["type"] = {"builtin": "__builtin_va_list"}
            else:
                # The C library's chain of private typedefs differs between systems.
                target = target if self._owns(cursor) else target.get_canonical()
                entry["type"] = self.read(target, cursor, name)
            if cursor.type.get_align() > 0 and cursor.type.get_align() != target.get_align():
                entry["align"] = cursor.type.get_align()
            entry.update(_deprecation(cursor))
        return {"typedef": name}

    def _key(self, cursor: Cursor, context: str) -> str:
        spelling: str = cursor.type.spelling
        if re.fullmatch(r"((struct|union|enum) )?\w+", spelling):
            return spelling
        for seen, key in self._unnamed:
            if seen == cursor:
                return key
        self._unnamed.append((cursor, context))
        return context

    def record(self, cursor: Cursor, context: str) -> str:
        key = self._key(cursor, context)
        table = self._snapshot["records"]
        if key in table:
            return key
        record: Record = {"kind": "union" if cursor.kind == CursorKind.UNION_DECL else "struct"}
        table[key] = record
        definition = cursor.get_definition()
        if definition is None:
            return key
        fields: list[Field] = []
        for member in definition.type.get_fields():
            name = member.spelling if member.spelling.isidentifier() else None
            place = name or f"@{sum(field['name'] is None for field in fields)}"
            field: Field = {"name": name, "type": self.read(member.type, member, f"{key}.{place}")}
            if member.is_bitfield():
                field["bit_offset"] = member.get_field_offsetof()
                field["bits"] = member.get_bitfield_width()
            else:
                field["offset"] = member.get_field_offsetof() // 8
            fields.append(field)
        record["size"], record["align"] = definition.type.get_size(), definition.type.get_align()
        record["fields"] = fields
        if is_deprecated(definition):
            record["deprecated"] = "declared"
        for child in definition.get_children():
            self.declaration(child)
        return key

    def enum(self, cursor: Cursor, context: str) -> str:
        key = self._key(cursor, context)
        if key in self._snapshot["enums"]:
            return key
        definition = cursor.get_definition()
        if definition is None:
            raise fail(cursor, f"the model cannot express {key}, which is never defined")
        underlying = self.read(definition.enum_type, definition, key)
        self._snapshot["enums"][key] = {"type": underlying, **_deprecation(definition)}
        values = set()
        for member in definition.get_children():
            if member.kind == CursorKind.ENUM_CONSTANT_DECL:
                entry = {"enum": key, "value": member.enum_value, **_deprecation(member)}
                if member.enum_value in values:
                    entry["alias"] = True
                if self._comments.says_restart(member):
                    entry["needs_restart"] = True
                values.add(member.enum_value)
                self._snapshot["enumerators"][member.spelling] = entry
                self.enumerator_cursors[member.spelling] = member
        return key

    def declaration(self, cursor: Cursor) -> bool:
        """Reads the cursor if it declares a type, and says whether it did."""
        kind = cursor._kind_id
        if kind == CursorKind.TYPEDEF_DECL.value:
            self.typedef(cursor)
        elif kind == CursorKind.ENUM_DECL.value:
            first = next((child.spelling for child in cursor.get_children()), "")
            self.enum(cursor, f"@{first}")
        elif kind in (CursorKind.STRUCT_DECL.value, CursorKind.UNION_DECL.value):
            # A nameless record is read through the declaration that uses it.
            if "(" not in cursor.type.spelling:
                self.record(cursor, cursor.spelling)
        else:
            return False
        return True
