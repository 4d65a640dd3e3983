"""Writes a test library that records each call, and a program that calls every function in it
twice: through NVIDIA's header and through the wrapper. forwarding.h compares the two."""

import os
from pathlib import Path

from tools import run

from culvert_generator.cdecl import declare, prototype
from culvert_generator.emit.arguments import is_host_output, shows_as_text
from culvert_generator.model import resolve, status_enum

HERE = Path(__file__).parent


def _returns(function, library, snapshot):
    type_ = resolve(function["returns"], snapshot)
    if type_.get("enum") == status_enum(library, snapshot):
        return "status"
    return "nothing" if type_.get("builtin") == "void" else "value"


def _library_source(library, snapshot, release):
    lines = [f"#include <{library['header']}>", '#include "forwarding.h"', "struct seen seen;"]
    symbols = {
        release.symbol(symbol): function
        for function in snapshot["functions"].values()
        for symbol in (function["symbol"], function.get("per_thread_symbol"))
        if symbol
    }
    for symbol, function in symbols.items():
        names = [parameter["name"] for parameter in function["parameters"]]
        lines.append(f'{prototype(function, f"mock_{symbol}")} __asm__("{symbol}");')
        lines.append(f'{prototype(function, f"mock_{symbol}")} {{ ENTER("{symbol}");')
        lines += [f"RECORD({name});" for name in names]
        if function.get("variadic"):
            lines.append(f"RECORD_VARIADIC({names[-1]});")
        kind = _returns(function, library, snapshot)
        if kind == "status":
            lines.append("return seen.result;")
        elif kind == "value":
            lines.append(f"{declare(function['returns'], 'mock')}; FILL(mock, 99); return mock;")
        lines.append("}")
    return "\n".join(lines)


def _check_function(name, function, library, snapshot):
    lines = [f"static void check_{name}(void) {{"]
    arguments = []
    for index, parameter in enumerate(function["parameters"]):
        type_ = resolve(parameter["type"], snapshot)
        if shows_as_text(parameter, snapshot):
            lines.append(f'const char *a{index} = "text {index}";')
        elif type_.get("builtin") in ("_Bool", "float", "double", "long double"):
            lines.append(f"{type_['builtin']} a{index} = {index}.5;")
        elif "array" in type_ or "function" in type_:
            lines.append(f"void *a{index}; FILL(a{index}, {index});")
        else:
            plain = {key: value for key, value in parameter["type"].items() if key != "qualifiers"}
            lines.append(f"{declare(plain, f'a{index}')}; FILL(a{index}, {index});")
        arguments.append(f"a{index}")
    shown = [p["name"] for p in function["parameters"] if not is_host_output(p)]
    if function.get("variadic"):
        arguments, shown = [*arguments, "1234"], []
    native, kind = f"{name}({', '.join(arguments)})", _returns(function, library, snapshot)
    if kind == "value":
        lines.append(f"__typeof__({native}) theirs, ours;")
        native, arguments = f"theirs = {native}", [*arguments, "&ours"]
    wrapped = f"cul_{name}({', '.join(arguments)})"
    lines.append(f'COMPARE("{name}", {native}, {wrapped});')
    if kind == "status":
        lines.append(f'FAIL("{name}", {wrapped}, "{" ".join(shown)}");')
    elif kind == "value":
        lines.append(f'EXPECT("{name}", absent || !memcmp(&theirs, &ours, sizeof ours));')
    return [*lines, "}"]


def _identity(function):
    return prototype(function, names=False), function["symbol"], function.get("per_thread_symbol")


def _program_source(description, snapshot):
    library = description["library"]
    functions = {name: entry for name, entry in snapshot["functions"].items() if entry["symbol"]}
    for name, function in functions.items():
        # A wrapper names its parameters as the newest release with that signature does.
        for entry in description["tables"]["functions"][name]:
            if _identity(entry) == _identity(function):
                functions[name] = entry
    failure = next(status for status in description["statuses"] if not status["answer"])
    lines = [f"#include <culvert/{library['name']}.h>", "#define CALLER"]
    lines += [f"#define FAILURE CUL_STATUS({library['domain']}, {failure['code']})"]
    lines += ['#include "forwarding.h"']
    for name, function in functions.items():
        lines += _check_function(name, function, library, snapshot)
    lines += [f'int main(int argc, char **argv) {{ start("{library["name"]}", argc);']
    lines += [f"check_{name}();" for name in functions]
    return "\n".join([*lines, 'printf("%d", compared); }']), len(functions)


def check_forwarding(release, build, flags, folder):
    compile_ = ["cc", "-std=gnu11", "-w", "-Werror=implicit-function-declaration", f"-I{HERE}"]
    compile_ += [*flags, *release.flags]
    empty = folder / "libempty.so"
    run("cc", "-shared", "-xc", os.devnull, "-o", empty)
    for description, snapshot in release.models():
        library = description["library"]
        name, variable = library["name"], f"CULVERT_{library['name'].upper()}_LIBRARY"
        mock, program = folder / f"libmock_{name}.so", folder / name
        text = _library_source(library, snapshot, release)
        run(*compile_, "-shared", "-fPIC", "-xc", "-", "-o", mock, input=text)
        text, count = _program_source(description, snapshot)
        link = ["-xnone", mock, f"-L{build}/lib", "-lculvert", f"-Wl,-rpath,{build}/lib"]
        for macro in filter(None, ["ORDINARY", library.get("per_thread_macro")]):
            run(*compile_, f"-D{macro}", "-xc", "-", *link, "-o", program, input=text)
            assert run(program, env={variable: mock}) == str(count)
            assert run(program, "absent", env={variable: empty}) == str(count)
            trace = run(program, env={variable: mock, "CULVERT_TRACE": "1"})
            assert trace.count(" = CUL_OK (") >= count
