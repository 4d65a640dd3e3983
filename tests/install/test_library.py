"""Installs the C library in each documented way, and builds the sort example against it."""

import os
import re
import shutil

import pytest
from pages import blocks_of
from tools import INSTALLED, ROOT, WITHOUT_FURTHER, files_of, run

# All of these share one build.
pytestmark = pytest.mark.xdist_group("library")

CMAKE4 = os.environ.get("CULVERT_TEST_CMAKE4", "cmake")
NO_DRIVER = {"CULVERT_CUDA_LIBRARY": "/absent/libcuda.so"}
WRAPPERS = """#include <culvert/cuda.h>
#include <culvert/nvrtc.h>
#include <stdio.h>
int main(void) { puts(cul_status_name(cul_cuInit(0))); }
"""


def documented(language, word):
    """The one example of docs/building.md that has the word."""
    blocks = blocks_of(ROOT / "docs/building.md")
    [text] = [block.text for block in blocks if block.language == language and word in block.text]
    return text


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with an installation, packages and the fake driver. The build itself is gone."""
    folder = tmp_path_factory.mktemp("made")
    build, headers = folder / "build", folder / "NVRTC's headers"
    headers.mkdir()
    shutil.copy(INSTALLED.include / "nvrtc.h", headers)
    options = ["-DCMAKE_INSTALL_LIBDIR=lib", f"-DCULVERT_NVRTC_INCLUDE_DIR={headers}"]
    options += ["-DCMAKE_BUILD_TYPE=Release", "-DBUILD_TESTING=ON", "-DCULVERT_CRITERION=OFF"]
    INSTALLED.build(
        build, *options, targets=["culvert-info", "culvert_static", "culvert_fake_cuda"]
    )
    run("cmake", "--install", build, "--prefix", folder / "first")
    (folder / "first").rename(folder / "moved here")
    run("cpack", "-G", "TGZ;DEB" if shutil.which("dpkg") else "TGZ", "-B", folder, cwd=build)
    shutil.copy(build / "lib/libculvert_fake_cuda.so", folder)
    shutil.rmtree(build)
    return folder


@pytest.fixture
def prefix(made):
    return made / "moved here"


@pytest.fixture
def check_sort(made):
    def check(program, *, static):
        assert ("libculvert.so" in run("readelf", "-d", program)) != static
        assert "no GPU to sort on" in run(program, env=NO_DRIVER, ok=False)
        # The fake takes every call but runs no kernel, so the example ends with the wrong order.
        fake = {"CULVERT_CUDA_LIBRARY": made / "libculvert_fake_cuda.so"}
        output = run(program, env={**fake, "CULVERT_CACHE_DIR": made / "cache"}, ok=False)
        assert output.startswith("sorted 1000000 floats")

    return check


@pytest.fixture
def project(tmp_path):
    shutil.copy(ROOT / "examples/sort/sort.c", tmp_path / "program.c")
    (tmp_path / "wrappers.c").write_text(WRAPPERS)
    return tmp_path


@pytest.fixture
def build_with_cmake(project, check_sort):
    def build(cmake, finding, *options):
        (project / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.25)
            project(user C)
            {finding}
            add_executable(static program.c)
            target_link_libraries(static PRIVATE culvert::culvert_static)
            add_executable(wrappers wrappers.c)
            target_link_libraries(wrappers PRIVATE culvert::culvert)""")
        run(cmake, "-S", project, "-B", project / "build", "-GNinja", *options)
        run(cmake, "--build", project / "build", "-j2")
        check_sort(project / "build/program", static=False)
        check_sort(project / "build/static", static=True)
        assert run(project / "build/wrappers", env=NO_DRIVER) == "CUL_ERROR_LIBRARY_NOT_FOUND\n"

    return build


@pytest.mark.parametrize("cmake", ["cmake", CMAKE4], ids=["system", "4"])
def test_find_package(build_with_cmake, prefix, cmake):
    build_with_cmake(cmake, documented("cmake", "find_package"), f"-DCMAKE_PREFIX_PATH={prefix}")


def test_fetch_content(build_with_cmake, repository):
    options = ["-DCULVERT_PRECOMPILE=OFF", f"-DCULVERT_CUDA_INCLUDE_DIR={INSTALLED.include}"]
    options += [*WITHOUT_FURTHER, f"-DCULVERT_URL={repository.as_uri()}", "-DCULVERT_TAG=main"]
    build_with_cmake(CMAKE4, documented("cmake", "FetchContent"), *options)


@pytest.mark.parametrize("word", ["rpath", "culvert-static"])
def test_pkg_config(project, prefix, check_sort, word):
    # A shell splits $(...) at spaces, whatever pkg-config does to them.
    (project / "prefix").symlink_to(prefix)
    environment = {**os.environ, "PKG_CONFIG_PATH": project / "prefix/lib/pkgconfig"}
    without_cuda = 'pkg-config() { command pkg-config --define-variable=cuda_cflags=-w "$@"; }\n'
    run("bash", "-ec", without_cuda + documented("sh", word), cwd=project, env=environment)
    check_sort(project / "a.out", static=word == "culvert-static")


def test_pkg_config_escapes_what_make_would_split(project, prefix):
    environment = {**os.environ, "PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = run("pkg-config", "--cflags", "--libs", "culvert-static", env=environment)
    run("sh", "-c", f"cc wrappers.c {flags}", cwd=project)
    assert run(project / "a.out", env=NO_DRIVER) == "CUL_ERROR_LIBRARY_NOT_FOUND\n"


def test_the_archive_package(build_with_cmake, made, prefix, tmp_path):
    [package] = made.glob(f"culvert-cuda{INSTALLED.name.split('.')[0]}-*.tar.gz")
    run("tar", "-xf", package, "-C", tmp_path)
    unpacked = tmp_path / package.name.removesuffix(".tar.gz")
    assert files_of(unpacked) == files_of(prefix)
    finding = documented("cmake", "find_package")
    build_with_cmake("cmake", finding, f"-DCMAKE_PREFIX_PATH={unpacked}")


@pytest.mark.skipif(not shutil.which("dpkg"), reason="needs Debian's tools")
def test_the_debian_package(build_with_cmake, made, prefix, tmp_path):
    [package] = made.glob("culvert-cuda*.deb")
    assert re.fullmatch(r"libc6 \(>= [\d.]+\)\n", run("dpkg-deb", "--field", package, "Depends"))
    run("dpkg-deb", "--raw-extract", package, tmp_path / "root")
    assert "ldconfig" in (tmp_path / "root/DEBIAN/postinst").read_text()
    assert files_of(tmp_path / "root/usr") == files_of(prefix)
    finding = documented("cmake", "find_package")
    build_with_cmake("cmake", finding, f"-DCMAKE_PREFIX_PATH={tmp_path}/root/usr")


def test_nvrtc_gets_the_built_ins_beside_it(project, prefix):
    """As in NVIDIA's wheels, whose folder the dynamic linker does not search."""
    nvrtc = INSTALLED.symbol("libnvrtc.so.{major}")
    built_ins = f"libnvrtc-builtins.so.{INSTALLED.name}"
    (project / nvrtc).symlink_to(INSTALLED.lib / nvrtc)
    shutil.copy(INSTALLED.lib / built_ins, project)
    text = """#include <culvert/culvert.h>
        int main(void) {
            const cul_compile_options fresh = {sizeof fresh, .capability = 80, .uncached = true};
            return cul_image_compile("__global__ void f() {}", &fresh, &(cul_image){0}, NULL) != 0;
        }"""
    link = [f"-L{prefix}/lib", "-lculvert", f"-Wl,-rpath,{prefix}/lib"]
    run("cc", f"-I{prefix}/include", "-xc", "-", *link, input=text, cwd=project)
    environment = {"CULVERT_NVRTC_LIBRARY": project / nvrtc, "LD_DEBUG": "libs"}
    loaded = re.findall(r"calling init: (.*builtins.*)", run(project / "a.out", env=environment))
    assert loaded == [str(project / built_ins)]


def test_nothing_of_the_tests_is_installed(prefix):
    assert {path.name for path in (prefix / "bin").iterdir()} == {"culvert-info"}
    assert {path.name.split(".")[0] for path in prefix.glob("lib/lib*")} == {"libculvert"}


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
