"""Writes C that has the compiler confirm a snapshot against its header."""

import math

from culvert_generator.cdecl import declare, prototype


def _spelled(key):
    return "." not in key and "@" not in key


def _nameless(type_):
    return "@" in declare(type_) or "." in declare(type_).replace("...", "")


def _assert(condition):
    return f"_Static_assert({condition}, {condition!r});".replace("'", '"')


def _same_type(expression, spelling):
    return _assert(f"__builtin_types_compatible_p(__typeof__({expression}), {spelling})")


class _Layouts:
    def __init__(self, snapshot):
        self.records = snapshot["records"]
        self.static, self.dynamic, self.seen = [], [], set()

    def record(self, spelling, key):
        self.seen.add(key)
        record = self.records[key]
        if "size" in record:
            self.static.append(_assert(f"sizeof({spelling}) == {record['size']}"))
            self.static.append(_assert(f"_Alignof({spelling}) == {record['align']}"))
            self.members(spelling, key, 0)

    def reach(self, expression, type_):
        """Checks a nameless record through an expression that leads to it."""
        while inner := type_.get("array") or type_.get("pointer"):
            expression, type_ = f"{expression}[0]", inner
        if "record" in type_ and not _spelled(type_["record"]):
            self.record(f"__typeof__({expression})", type_["record"])

    def members(self, outer, key, base):
        self.seen.add(key)
        for field in self.records[key]["fields"]:
            name, type_ = field["name"], field["type"]
            if "bits" in field:
                if name:
                    first = base * 8 + field["bit_offset"]
                    self.dynamic.append(f"BITS({outer}, {name}, {first}, {field['bits']});")
            elif name is None:
                self.members(outer, type_["record"], base + field["offset"])
            else:
                member = f"(({outer} *)0)->{name}"
                self.static.append(
                    _assert(f"offsetof({outer}, {name}) == {base + field['offset']}")
                )
                self.reach(member, type_)
                if not _nameless(type_):
                    self.static.append(_same_type(member, declare(type_)))


def _value_check(name, entry):
    value = entry["value"]
    if isinstance(value, int):
        return f"CHECK((unsigned long long)({name}) == {value % 2**64}ull);"
    if "pointer" in entry["type"]:
        return (
            f'CHECK(strcmp({name}, "{"".join(f"{chr(92)}{b:03o}" for b in value.encode())}") == 0);'
        )
    finite = math.isfinite(float(value))
    return f"CHECK((double)({name}) == {float(value).hex() if finite else '__builtin_inf()'});"


def layout_program(header, snapshot):
    layouts = _Layouts(snapshot)
    for key in filter(_spelled, snapshot["records"]):
        layouts.record(key, key)
    static = layouts.static
    for name, entry in snapshot["typedefs"].items():
        layouts.reach(f"(*({name} *)0)", entry["type"])
        if "align" in entry:
            static.append(_assert(f"_Alignof({name}) == {entry['align']}"))
        if not _nameless(entry["type"]):
            static.append(_same_type(name, declare(entry["type"])))
    assert layouts.seen == snapshot["records"].keys()
    for key, entry in snapshot["enums"].items():
        if _spelled(key):
            static.append(_same_type(key, declare(entry["type"])))
    for name, entry in snapshot["enumerators"].items():
        static.append(_assert(f"(unsigned long long){name} == {entry['value'] % 2**64}ull"))
    for name, entry in snapshot["functions"].items():
        static.append(_same_type(name, prototype(entry)))
    for name, entry in snapshot["variables"].items():
        static.append(_same_type(name, declare(entry["type"])))
    values = [_value_check(name, entry) for name, entry in snapshot["constants"].items()]
    return "\n".join(
        [
            f"#include <{header}>\n#include <stddef.h>\n#include <stdio.h>\n#include <string.h>",
            "#define CHECK(condition) if (!(condition)) return puts(#condition), 1",
            "#define BITS(type, member, first, count) do {\\",
            "    union { type value; unsigned char bytes[sizeof(type)]; } u;\\",
            "    memset(&u, 0, sizeof u); u.value.member = -1;\\",
            "    for (size_t i = 0; i < 8 * sizeof u; i++)\\",
            "        CHECK((u.bytes[i / 8] >> i % 8 & 1) == (i >= first && i < first + count));\\",
            "} while (0)",
            *static,
            "int main(void) {",
            *values,
            *layouts.dynamic,
            "}\n",
        ]
    )
