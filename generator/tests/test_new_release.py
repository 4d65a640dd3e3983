"""A release that nobody has seen goes from its headers to working wrappers with no hand edit."""

import contextlib
import io
import os
import re
import shutil

import pytest
from forwarding import check_forwarding
from layouts import layout_program
from tools import INSTALLED, RELEASES, ROOT, Release, files_of, run

from culvert_generator.cli import main

pytestmark = pytest.mark.xdist_group("new release")
BASE = [INSTALLED, *RELEASES.values()][-1]
NAME = BASE.name.split(".")[0] + ".77"


@pytest.fixture(scope="module")
def added(tmp_path_factory):
    """A copy of the project to which the release has been added, and the report."""
    folder = tmp_path_factory.mktemp("próxima versión")
    source, include = folder / "culvert", folder / "include"
    for part in ("examples", "generated", "include", "kernels", "src"):
        shutil.copytree(ROOT / part, source / part)
    shutil.copy(ROOT / "CMakeLists.txt", source)
    text = (BASE.include / "cuda.h").read_text(errors="replace")
    for pattern, replacement in {
        r"(#define CUDA_VERSION \d\d)\d+": r"\g<1>770",
        r"CUresult CUDAAPI cuParamSetf\(.*;": "CUresult CUDAAPI cuParamSetf(double value);",
        r".*CUresult CUDAAPI cuParamSeti\(.*;": "",
        r"(CUresult CUDAAPI cuCtxResetPersistingL2Cache)": r"__CUDA_DEPRECATED \1",
        r"(CUDA_ERROR_UNKNOWN += 999)": r"CUDA_ERROR_FUTURE_NOT_SUPPORTED = 998, \1",
        r"(CU_TRSF_SRGB +)0x10": r"\g<1>0x1000",
        r"(typedef struct CUDA_ARRAY_DESCRIPTOR_st\s*\{)": r"\1 long first;",
    }.items():
        text, count = re.subn(pattern, replacement, text)
        assert count, pattern
    include.mkdir()
    (include / "cuda.h").write_text(text + (ROOT / "generator/tests/future.h").read_text())
    with contextlib.redirect_stdout(io.StringIO()) as report:
        assert main(["--output", str(source / "generated"), "--add", str(include)]) == 0
    return Release(NAME, include, BASE.lib, source=source), report.getvalue()


def _section(report, heading):
    return re.search(rf"^  {heading} \(\d+\)\n((    .*\n)+)", report, re.M)[1]


def test_the_report_has_each_kind_of_change(added):
    report = added[1]
    assert f"-> {NAME}" in report
    assert "function cuFutureRenamed\n" in _section(report, "added")
    assert "function cuParamSeti\n" in _section(report, "removed")
    assert "cuCtxResetPersistingL2Cache" in _section(report, "deprecated")
    changed = _section(report, "changed")
    assert "CUresult (CUfunction, int, float) -> CUresult (double)" in changed
    assert "constant CU_TRSF_SRGB\n      value: 16 -> 4096" in changed
    assert "field Width: size_t at 0 -> size_t at 8" in changed
    unannotated = _section(report, "new pointer parameters without an annotation")
    assert "cuFutureDocumented.mystery" in unannotated
    assert "cuMemAlloc.dptr" not in unannotated


def test_absent_libraries_keep_their_model(added):
    assert "nvrtc: nvrtc.h is absent, so its model is kept" in added[1]
    before, after = files_of(ROOT / "generated"), files_of(added[0].source / "generated")
    changed = {path.name for path in before if before[path] != after[path]}
    bindings = {"cuda.py", "cuda.rs", "mod.rs", "releases.rs"}
    assert changed == {"cuda.json", "cuda.c", "cuda.h", "statuses.c"} | bindings


def test_the_model_has_the_new_constructs(added, tmp_path):
    release = added[0]
    [(description, snapshot)] = release.models()
    constants, functions = snapshot["constants"], snapshot["functions"]
    assert constants["CU_FUTURE_STREAM"] == {"type": {"typedef": "CUstream"}, "value": 3}
    assert constants["CU_FUTURE_TEXT"]["value"] == 'a "b" {é};'
    assert constants["CU_FUTURE_NEGATIVE"]["value"] == -5
    assert constants["cuFutureLimit"]["value"] == 12
    assert snapshot["enumerators"]["CU_FUTURE_ALSO_UP"]["alias"]
    assert {"CU_FUTURE_LOOSE", "CU_FUTURE_INNER"} <= snapshot["enumerators"].keys()
    declared = re.findall(r"#define (\w+)", (ROOT / "generator/tests/future.h").read_text())
    assert set(declared) <= {*constants, *functions, *snapshot["macros"]}
    assert snapshot["macros"]["CU_FUTURE_TWICE"] == {"parameters": ["x", "..."]}
    assert snapshot["variables"]["cuFutureGlobal"]["symbol"] == "cuFutureGlobal"
    assert functions["cuFutureLabelled"]["symbol"] == "cuFutureLabelled_other"
    assert functions["cuFutureDocumented"]["deprecated"] == "documented"
    directions = [p["use"]["direction"] for p in functions["cuFutureDocumented"]["parameters"]]
    assert directions == ["inout", "out", "unknown"]
    assert (
        "CUDA_ERROR_NOT_FOUND" in snapshot["documented_statuses"]["cuFutureDocumented"]["statuses"]
    )
    assert {s["code"]: s["kind"] for s in description["statuses"]}[998] == "UNSUPPORTED"

    text = layout_program("cuda.h", snapshot)
    run("cc", "-std=c11", "-w", *release.flags, "-xc", "-", "-o", tmp_path / "a", input=text)
    run(tmp_path / "a")


def test_the_new_wrappers_build_and_work(added, tmp_path):
    release, build = added[0], tmp_path / "build dir é"
    flags = release.build(build)
    check_forwarding(release, build, flags, tmp_path)

    text = """#include <culvert/cuda.h>
        int main(void) { int twice = 0; return cul_cuFutureDouble(21, &twice) || twice != 42; }"""
    command = ["cc", *flags, *release.flags, "-xc", "-", f"-L{build}/lib", "-lculvert"]
    run(*command, f"-Wl,-rpath,{build}/lib", "-o", tmp_path / "a", input=text)
    run(tmp_path / "a")
    text = "#include <culvert/cuda.h>\nint main(void) { return cul_cuFutureRetired(); }"
    assert "deprecated" in run(*command, "-Werror", "-fsyntax-only", input=text, ok=False)


def test_the_bindings_take_the_new_constructs(added, tmp_path):
    source = added[0].source
    python = (source / "generated/python/cuda.py").read_text()
    compile(python, "cuda.py", "exec")
    assert "def cuFutureCount(result: int) -> int:" in python
    # Neither language can pass a vector or variable arguments.
    assert "cuFutureValues" not in python and "cuFutureFormat" not in python
    if "CULVERT_TEST_WITHOUT_RUST" in os.environ:
        pytest.skip("the crate needs a recent Rust")
    crate = source / "src/bindings/rust/src"
    shutil.copytree(source / "generated/rust", crate / "generated", dirs_exist_ok=True)
    releases = re.findall(r'\("cuda", (\d+)\)', (crate / "generated/releases.rs").read_text())
    options = ["--edition=2021", "--crate-type=lib", "--emit=metadata", f"--out-dir={tmp_path}"]
    options += [f"--cfg=cuda_{release}" for release in releases]
    run("rustc", *options, crate / "lib.rs", env={**os.environ, "CULVERT_CUDA_VERSION": "0"})
