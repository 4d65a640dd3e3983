"""The libraries with release numbers of their own, and one that is added outside the tree."""

import contextlib
import io
import re
from pathlib import Path

import pytest
from forwarding import check_forwarding
from layouts import layout_program
from tools import FETCHED, FURTHER, GENERATED, INSTALLED, RELEASES, ROOT, Release, files_of, run

from culvert_generator import store
from culvert_generator.cli import main
from culvert_generator.merge import snapshot_at
from culvert_generator.parse import read_version

CURAND = ROOT / "examples/libraries/curand.toml"


def _models(generated, names, folders):
    """As Release.models(), each at the release of its header."""
    for name in names:
        description = store.read_description(generated, name)
        library = description["library"]
        for header in filter(Path.exists, (folder / library["header"] for folder in folders)):
            release = read_version(header, folders, library["version_macros"])
            yield description, snapshot_at(description, release)


def _check_layouts(description, snapshot, flags, folder):
    text = layout_program(description["library"]["header"], snapshot)
    run("cc", "-std=c11", "-w", *flags, "-xc", "-", "-o", folder / "a", input=text)
    run(folder / "a")


@pytest.mark.parametrize("name", FETCHED)
def test_layouts_are_the_compilers_in_each_release(name, tmp_path):
    folders = [RELEASES[name].include, FETCHED[name]]
    models = list(_models(GENERATED, FURTHER, folders))
    assert models
    for model in models:
        _check_layouts(*model, [f"-isystem{folder}" for folder in folders], tmp_path)


class Outside(Release):
    """The installed toolkit, with its libraries generated into a user's folder."""

    def models(self):
        return _models(self.source / "generated", [*FURTHER, "curand"], self.folders)


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    if not (INSTALLED.include / "curand.h").exists():
        pytest.skip("this toolkit has no cuRAND")
    folder = tmp_path_factory.mktemp("mi biblioteca é")
    output, build, before = folder / "generated", folder / "build", files_of(GENERATED)
    arguments = ["--project", ROOT, "--library", CURAND, "--add", INSTALLED.include]
    with contextlib.redirect_stdout(io.StringIO()):
        assert main([*map(str, arguments), "--output", str(output)]) == 0
    assert files_of(GENERATED) == before
    options = [f"-DCULVERT_WITH_{name.upper()}=ON" for name in FURTHER]
    options += [f"-DCULVERT_GENERATED_DIR={output}", "-DCULVERT_EXAMPLES=OFF"]
    flags = INSTALLED.build(build, *options)
    release = Outside(INSTALLED.name, INSTALLED.include, INSTALLED.lib, source=folder)
    return release, build, [f"-I{output}/include", *flags]


@pytest.mark.xdist_group("outside")
def test_functions_and_layouts_are_the_compilers(outside, tmp_path):
    release = outside[0]
    for description, snapshot in release.models():
        library, listing = description["library"], tmp_path / "aux"
        text = f"#include <{library['header']}>"
        run("gcc", *release.flags, "-fsyntax-only", "-aux-info", listing, "-xc", "-", input=text)
        declared = re.findall(rf"\*/ [^(]*?\b({library['name']}\w+) \(", listing.read_text())
        assert len(declared) > 10
        assert {function["symbol"] for function in snapshot["functions"].values()} == set(declared)
        _check_layouts(description, snapshot, release.flags, tmp_path)


@pytest.mark.xdist_group("outside")
def test_every_wrapper_forwards_and_fails(outside, tmp_path):
    check_forwarding(*outside, tmp_path)


@pytest.mark.xdist_group("outside")
def test_headers_compile_as_c_and_cpp(outside):
    release, _, flags = outside
    text = "".join(f"#include <culvert/{d['library']['name']}.h>\n" for d, _ in release.models())
    for language in (["cc", "-std=c11", "-xc"], ["c++", "-std=c++17", "-xc++"]):
        strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]
        run(*language, *strict, *flags, *release.flags, "-", input=text)


@pytest.mark.xdist_group("outside")
def test_the_added_library_works_as_documented(outside, tmp_path):
    release, build, flags = outside
    assert CURAND.read_text() in (ROOT / "docs/libraries.md").read_text()
    text = """#include <culvert/curand.h>
        #include <stdio.h>
        int main(void) {
            curandGenerator_t generator;
            float values[3] = {0};
            char message[CUL_MESSAGE_SIZE];
            CUL_CHECK(cul_curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_XORWOW));
            CUL_CHECK(cul_curandGenerateUniform(generator, values, 3));
            const cul_status odd = cul_curandGenerateNormal(generator, values, 3, 0, 1);
            cul_last_message(message, sizeof message);
            puts(message);
            return !(values[2] > 0 && cul_status_domain(odd) == CUL_DOMAIN_CURAND);
        }"""
    link = [f"-L{build}/lib", "-lculvert", f"-Wl,-rpath,{build}/lib"]
    run("cc", *flags, *release.flags, "-xc", "-", *link, "-o", tmp_path / "a", input=text)
    assert "n=3, mean=0, stddev=1): CURAND_STATUS_LENGTH_NOT_MULTIPLE" in run(tmp_path / "a")


@pytest.mark.parametrize(
    ("old", "new", "wrapped"),
    [
        ("#define NCCL_MINOR ", "#define NCCL_MINOR 77 //", True),
        ("#define NCCL_MAJOR ", "#define NCCL_MAJOR 77 //", False),
        (" ncclGetUniqueId(", " ncclRetired(", False),
    ],
    ids=["new minor", "new major", "lost function"],
)
def test_an_unknown_release_never_stops_the_build(tmp_path, old, new, wrapped):
    header = INSTALLED.include / "nccl.h"
    if not header.exists():
        pytest.skip("this toolkit has no NCCL")
    assert old in header.read_text()
    (tmp_path / "nccl.h").write_text(header.read_text().replace(old, new))
    options = ["-DBUILD_TESTING=OFF", "-DCULVERT_PRECOMPILE=OFF", "-DCULVERT_EXAMPLES=OFF"]
    options += ["-DCULVERT_WITH_CUBLAS=OFF", f"-DCULVERT_CUDA_INCLUDE_DIR={INSTALLED.include}"]
    options += [f"-DCULVERT_NCCL_INCLUDE_DIR={tmp_path}"]
    output = run("cmake", "-S", ROOT, "-B", tmp_path / "build", "-GNinja", *options)
    config = (tmp_path / "build/include/culvert/config.h").read_text()
    assert f"#define CULVERT_WRAPS_NCCL {int(wrapped)}" in config
    assert ("#define CULVERT_NCCL_VERSION 2770" in config) == wrapped
    assert ("No wrappers for nccl: add its release" in output) != wrapped
