"""Holds the committed model and wrappers against the C compiler and NVIDIA's own libraries, in
every release."""

import re
from pathlib import Path

import pytest
from forwarding import check_forwarding
from layouts import layout_program
from tools import INSTALLED, RELEASES, ROOT, run

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in RELEASES],
)
def release(request):
    return RELEASES[request.param]


@pytest.fixture(scope="module")
def built(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    return folder, release.build(folder)


def test_functions_are_those_that_gcc_sees(release, tmp_path):
    for description, snapshot in release.models():
        text, listing = f"#include <{description['library']['header']}>", tmp_path / "aux"
        run("gcc", *release.flags, "-fsyntax-only", "-aux-info", listing, "-xc", "-", input=text)
        found = re.findall(r"^/\* (.+):\d+:\w+ \*/ [^(]*?(\w+) \(", listing.read_text(), re.M)
        folders = [folder.resolve() for folder in release.folders]
        declared = {
            name
            for file, name in found
            if any(Path(file).resolve().is_relative_to(folder) for folder in folders)
        }
        modelled = set()
        for name, function in snapshot["functions"].items():
            modelled |= {function.get("declared", name), release.symbol(function["symbol"])}
        assert len(declared) > 10
        assert modelled == declared


def test_layouts_types_and_values_are_the_compilers(release, tmp_path):
    for description, snapshot in release.models():
        text = layout_program(description["library"]["header"], snapshot)
        run("cc", "-std=c11", "-w", *release.flags, "-xc", "-", "-o", tmp_path / "a", input=text)
        run(tmp_path / "a")


def test_no_enumerator_is_missing(release, tmp_path):
    for description, snapshot in release.models():
        text = f"#include <{description['library']['header']}>\n"
        text += "".join(
            f"void f{index}({key} e) {{ switch (e) {{ {' '.join(cases)} break; }} }}\n"
            for index, key in enumerate(snapshot["enums"])
            if "@" not in key and "." not in key
            for cases in [
                [
                    f"case {name}:"
                    for name, entry in snapshot["enumerators"].items()
                    if entry["enum"] == key and not entry.get("alias")
                ]
            ]
        )
        run("cc", "-Werror=switch", "-fsyntax-only", *release.flags, "-xc", "-", input=text)


def test_symbols_are_in_nvidias_libraries(release):
    files = {
        "cuda": release.lib / "stubs/libcuda.so",
        "cudart": release.lib / release.symbol("libcudart.so.{major}"),
        "nvrtc": release.lib / "stubs/libnvrtc.so",
        "nvjitlink": release.lib / "libnvJitLink.so",
    }
    assert files["cudart"].exists()
    assert files["cuda"].exists() or release is INSTALLED
    for description, snapshot in release.models():
        file = files.get(description["library"]["name"])
        if file and file.exists():
            exported = set(re.findall(r" [TW] (\w+)", run("nm", "-D", file)))
            wanted = {
                release.symbol(function[key])
                for function in snapshot["functions"].values()
                for key in ("symbol", "per_thread_symbol")
                if key in function
            }
            assert wanted - exported == set()


def test_public_headers_compile_as_c_and_cpp(release, built):
    headers = [description["library"]["name"] + ".h" for description, _ in release.models()]
    together = "".join(f"#include <culvert/{header}>\n" for header in headers)
    for language in (["cc", "-std=c11", "-xc"], ["c++", "-std=c++11", "-xc++"]):
        command = [*language, *STRICT, *built[1], *release.flags, "-"]
        run(*command, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM", input=together)
        for header in headers + [path.name for path in (ROOT / "include/culvert").glob("*.h")]:
            run(*command, input=f"#include <culvert/{header}>\nextern int not_empty;\n")


def test_every_wrapper_forwards_and_fails(release, built, tmp_path):
    check_forwarding(release, *built, tmp_path)


def test_the_real_stub_and_runtime_are_reported(release, built):
    stub = release.lib / "stubs/libcuda.so"
    if not stub.exists():
        pytest.skip("this toolkit has no stub")
    runtime = release.lib / release.symbol("libcudart.so.{major}")
    environment = {"CULVERT_CUDA_LIBRARY": stub, "CULVERT_CUDART_LIBRARY": runtime}
    output = run(built[0] / "bin/culvert-info", env=environment)
    assert f"{runtime} (CUDA {release.name})" in output
    assert f"CUDA_ERROR_STUB_LIBRARY; {stub} is the toolkit's stub" in output


def test_headers_and_runtimes_of_another_major_are_refused(release, built):
    others = [r for r in RELEASES.values() if r.name[:2] != release.name[:2]]
    if not others:
        pytest.skip("needs the headers of two major releases")
    for header in ("cuda.h", "cudart.h"):
        command = ["cc", "-fsyntax-only", *built[1], *others[0].flags, "-xc", "-"]
        assert "another major" in run(*command, input=f"#include <culvert/{header}>", ok=False)
    environment = {"CULVERT_CUDART_LIBRARY": others[0].lib / "libcudart.so"}
    output = run(built[0] / "bin/culvert-info", env=environment)
    assert f"CUDA {others[0].name}, but Culvert was built for CUDA {release.name}" in output


def test_a_program_linked_for_another_major_does_not_start(built, tmp_path):
    script, library = tmp_path / "map", tmp_path / "libculvert.so.0"
    script.write_text("CULVERT_CUDA_11 { cul_cuInit; };")
    link = ["-shared", f"-Wl,--version-script={script},-soname,{library.name}", "-o", library]
    run("cc", "-xc", "-", *link, input="int cul_cuInit(int flags) { return flags; }")
    text = "int cul_cuInit(int); int main(void) { return cul_cuInit(0); }"
    run("cc", "-xc", "-", "-xnone", library, "-o", tmp_path / "a", input=text)
    output = run(tmp_path / "a", env={"LD_LIBRARY_PATH": built[0] / "lib"}, ok=False)
    assert "CULVERT_CUDA_11' not found" in output


def test_headers_of_another_minor_compile(release, built):
    text = "#include <culvert/cuda.h>\n#include <culvert/cudart.h>\n#include <culvert/nvrtc.h>"
    for other in RELEASES.values():
        if other.name[:2] == release.name[:2]:
            run("cc", "-std=c11", *STRICT, *built[1], *other.flags, "-xc", "-", input=text)


@pytest.mark.skipif(not {"12.4", "12.6"} <= RELEASES.keys(), reason="needs CUDA 12.4 and 12.6")
def test_a_function_whose_symbol_differs_between_the_minors_does_not_link(tmp_path):
    flags = [*RELEASES["12.4"].build(tmp_path), f"-L{tmp_path}/lib"]
    text = """#include <culvert/nvml.h>
        int main(void) { return cul_nvmlDeviceGetDriverModel(0, 0, 0); }"""
    command = ["cc", "-xc", "-", *flags, "-lculvert", "-o", tmp_path / "a"]
    run(*command, *RELEASES["12.4"].flags, input=text)
    output = run(*command, *RELEASES["12.6"].flags, input=text, ok=False)
    assert "is_not_in_the_CUDA_releases_of_both" in output
