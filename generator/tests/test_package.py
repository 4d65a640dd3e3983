"""Installs Culvert, moves the prefix, and uses it as other projects would."""

import os
import re
import shlex
import shutil
import sys

import pytest
from tools import INSTALLED, ROOT, WITHOUT_FURTHER, files_of, run

pytestmark = pytest.mark.xdist_group("package")

CMAKES = {"system": "cmake", "4": os.environ.get("CULVERT_TEST_CMAKE4")}
PROGRAM = """#include <culvert/cuda.h>
#include <culvert/nvrtc.h>
#include <stdio.h>
int main(void) { puts(cul_status_name(cul_cuInit(0))); }
"""
NO_DRIVER = {"CULVERT_CUDA_LIBRARY": "/absent/libcuda.so"}


@pytest.fixture(scope="module", params=CMAKES)
def cmake(request):
    return CMAKES[request.param] or pytest.skip("CULVERT_TEST_CMAKE4 is not set")


@pytest.fixture(scope="module")
def prefix(cmake, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    headers = folder / "NVRTC's headers"
    headers.mkdir()
    shutil.copy(INSTALLED.include / "nvrtc.h", headers)
    options = ["-DCMAKE_INSTALL_LIBDIR=lib", f"-DCULVERT_NVRTC_INCLUDE_DIR={headers}"]
    INSTALLED.build(folder / "build", *options, cmake=cmake)
    run(cmake, "--install", folder / "build", "--prefix", folder / "first")
    shutil.rmtree(folder / "build")
    return (folder / "first").rename(folder / "moved here")


def _consume(cmake, folder, finding, targets, *options):
    (folder / "main.c").write_text(PROGRAM)
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(user C)", finding]
    for target in targets:
        lines += [f"add_executable(use_{target} main.c)"]
        lines += [f"target_link_libraries(use_{target} PRIVATE culvert::{target})"]
    (folder / "CMakeLists.txt").write_text("\n".join(lines))
    run(cmake, "-S", folder, "-B", folder / "build", "-GNinja", *options)
    run(cmake, "--build", folder / "build", "-j2")
    for target in targets:
        assert run(folder / f"build/use_{target}", env=NO_DRIVER) == "CUL_ERROR_LIBRARY_NOT_FOUND\n"


def test_find_package(cmake, prefix, tmp_path):
    finding, targets = "find_package(culvert 0.1 REQUIRED)", ["culvert", "culvert_static"]
    _consume(cmake, tmp_path, finding, targets, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_as_a_subdirectory(tmp_path):
    options = ["-DCULVERT_PRECOMPILE=OFF", f"-DCULVERT_CUDA_INCLUDE_DIR={INSTALLED.include}"]
    options += WITHOUT_FURTHER
    _consume("cmake", tmp_path, f'add_subdirectory("{ROOT}" culvert)', ["culvert"], *options)


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(prefix, tmp_path, static):
    environment = {**os.environ, "PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    query = ["pkg-config", "--cflags", "--libs", *["--static"] * static, "culvert"]
    flags = shlex.split(run(*query, env=environment))
    if static:
        flags[flags.index("-lculvert")] = "-l:libculvert.a"
    run("cc", "-xc", "-", *flags, "-o", tmp_path / "a", input=PROGRAM)
    environment = NO_DRIVER if static else {**NO_DRIVER, "LD_LIBRARY_PATH": prefix / "lib"}
    assert run(tmp_path / "a", env=environment) == "CUL_ERROR_LIBRARY_NOT_FOUND\n"


def test_the_library_links_libc_alone_and_exports_only_versioned_names(prefix):
    library = prefix / "lib/libculvert.so"
    needed = re.findall(r"NEEDED.*\[(.+?)\.so", run("readelf", "-d", library))
    assert {name for name in needed if not name.startswith("ld-linux")} <= {
        "libc",
        "libm",
        "libdl",
        "libpthread",
    }
    symbols = re.findall(r" [^A] (\S+)", run("nm", "-D", "--defined-only", library))
    major = INSTALLED.name.split(".")[0]
    assert f"cul_cuMemAlloc@@CULVERT_CUDA_{major}" in symbols
    pattern = rf"cul_[a-z0-9_]+@@CULVERT_\d+|cul_\w*[A-Z]\w*@@CULVERT_CUDA_{major}"
    assert [symbol for symbol in symbols if not re.fullmatch(pattern, symbol)] == []


def test_the_static_library_keeps_to_its_prefixes(prefix):
    symbols = re.findall(r"^\w+ [A-Z] (\S+)", run("nm", "-g", prefix / "lib/libculvert.a"), re.M)
    assert symbols and [name for name in symbols if not re.match("culi?_", name)] == []


def test_the_description_and_its_schema_are_installed(prefix):
    assert files_of(prefix / "share/culvert/api") == files_of(ROOT / "generated/api")


def test_a_library_that_is_switched_off_is_left_out(prefix):
    assert "#define CULVERT_WRAPS_CUBLAS 0" in (prefix / "include/culvert/config.h").read_text()
    assert "cublas" not in run("nm", "-D", prefix / "lib/libculvert.so")


def test_status_needs_no_cuda_header(prefix):
    headers = ("status.h", "loader.h", "culvert.h")
    text = "".join(f"#include <culvert/{name}>\n" for name in headers)
    used = run("cc", f"-I{prefix}/include", "-M", "-xc", "-", input=text)
    assert "cuda.h" not in used


def test_culvert_info_says_why_there_is_no_device(prefix):
    output = run(prefix / "bin/culvert-info", env=NO_DRIVER)
    assert f"built for CUDA {INSTALLED.name}" in output
    assert re.search(r"devices\n  none: .*/absent/libcuda.so", output)
    run(prefix / "bin/culvert-info", "--devices", env=NO_DRIVER, ok=False)


def test_the_generator_installs_and_runs_elsewhere(tmp_path):
    shutil.copytree(ROOT / "generator", tmp_path / "source")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    run(*pip, "--target", tmp_path / "site", tmp_path / "source")
    environment = {**os.environ, "PYTHONPATH": tmp_path / "site"}
    command = [tmp_path / "site/bin/culvert-generate", "--check", "--output", ROOT / "generated"]
    assert "0 of" in run(*command, env=environment, cwd=tmp_path)
