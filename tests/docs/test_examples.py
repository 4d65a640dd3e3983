"""Takes each example out of the docs, compiles it, and runs it on the fake driver if it can."""

import os
import re
import sys
from pathlib import Path

import given
import pytest
from pages import PAGES, ROOT, blocks_of
from rig import run, script

import culvert

BUILD = Path(os.environ["CULVERT_PREFIX"])
TOOLKIT = Path(os.environ["CULVERT_TEST_TOOLKIT"])
BLOCKS = [block for page in PAGES for block in blocks_of(page)]
# An include, or a function's definition or prototype, at the start of a line.
OUTER = re.compile(
    r'^(#include [^\n]*|(static|extern "C"|__global__) [^\n=]*\)(;| \{\n.*?^\}))\n', re.M | re.S
)


def examples(language):
    blocks = [block for block in BLOCKS if block.language == language]
    assert blocks
    return pytest.mark.parametrize("block", blocks, ids=str)


def split(block):
    """What stands outside a function, and the statements, each with its lines in the page."""
    place = f'#line {block.line} "{block.page.name}"\n'
    outer = "".join(found[0] for found in OUTER.finditer(block.text))
    return outer, place + OUTER.sub(lambda found: "\n" * found[0].count("\n"), block.text)


def test_each_example_is_in_a_language_that_is_checked():
    # tests/install uses the CMake examples.
    others = {"", "cmake", "json", "sh", "toml"}
    assert {block.language for block in BLOCKS} <= {"c", "cpp", "python", "rust"} | others


@examples("c")
def test_c(block, tmp_path):
    libraries = [name for name in ("cublas", "cufft") if name in block.text]
    for name in libraries:
        if f"WRAPS_{name.upper()} 0" in (BUILD / "include/culvert/config.h").read_text():
            pytest.skip(f"this toolkit has no {name}")
    outer, statements = split(block)
    declared = given.C.get(block.page.name, "")
    shadowing = "".join(text for word, text in given.C_BY_WORD.items() if word in block.text)
    includes = "".join(f"#include <culvert/{name}.h>\n" for name in libraries)
    text = f"""#include "given.h"\n{includes}{outer}
        int main(void) {{ GIVEN; {{ {declared}\n{{ {shadowing} {{\n{statements} }} }} }} }}"""

    folders = [Path(__file__).parent, ROOT / "include", ROOT / "generated/include"]
    flags = [f"-I{folder}" for folder in (*folders, BUILD / "include")]
    flags += ["-std=c11", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    flags += ["-Wno-unused", "-Wno-unused-parameter", f"-isystem{TOOLKIT}/include", "-xc", "-"]
    # The fake stands in for neither another library nor another process.
    if libraries or "cul_buffer_open" in block.text:
        run("cc", *flags, "-fsyntax-only", input=text)
        return
    link = [f"-L{BUILD}/lib", "-lculvert", f"-Wl,-rpath,{BUILD}/lib"]
    run("cc", *flags, *link, "-o", tmp_path / "a", input=text)
    assert run(tmp_path / "a", cwd=tmp_path).stderr == ""


@examples("cpp")
@pytest.mark.parametrize("capability", [75, 90])
def test_cuda(block, capability):
    outer, statements = split(block)
    # An example with no include of its own may use the whole toolkit.
    toolkit = "" if "#include" in outer else "#include <culvert/device/toolkit.cuh>\n"
    text = f"{toolkit}{outer}__global__ void example({given.KERNEL}) {{\n{statements}}}"
    assert culvert.Image.compile(text, capability=capability).code


@examples("python")
def test_python(block, tmp_path):
    imports = re.findall(r"^import (.+)", block.text, re.M)
    if not {"torch", "cupy"} & {name for line in imports for name in line.split(", ")}:
        script(block.text)
        return
    # These frameworks need a real GPU, so Culvert's calls are held against its types.
    (tmp_path / "example.py").write_text(block.text)
    options = ["--ignore-missing-imports", "--follow-imports=silent", "--no-site-packages"]
    options += [f"--cache-dir={BUILD}/mypy"]
    package = str(Path(culvert.__file__).parents[1])
    run(
        sys.executable,
        "-m",
        "mypy",
        *options,
        "example.py",
        cwd=tmp_path,
        env={"MYPYPATH": package},
    )


@pytest.mark.skipif("CULVERT_TEST_WITHOUT_RUST" in os.environ, reason="needs a recent Rust")
@examples("rust")
def test_rust(block, tmp_path):
    [dependency] = [each.text for each in blocks_of(block.page) if each.language == "toml"]
    package = '[package]\nname = "example"\nversion = "0.0.0"\nedition = "2021"\n'
    (tmp_path / "Cargo.toml").write_text(package + dependency)
    (tmp_path / "culvert").symlink_to(ROOT)
    (tmp_path / "src").mkdir()
    (tmp_path / "src/main.rs").write_text(block.text)
    environment = {"RUSTFLAGS": "-D warnings", "LD_LIBRARY_PATH": f"{BUILD}/lib"}
    run("cargo", "run", "-q", "--offline", cwd=tmp_path, env=environment)
