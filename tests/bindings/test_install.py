"""Installing the Python package and building the Rust crate, as their users would."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from rig import ON_FAKE, ROOT, run, script

PACKAGE, CRATE = "src/bindings/python", "src/bindings/rust"
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "-q"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a checkout")
    unwanted = shutil.ignore_patterns("__pycache__", "build", "target", "*.egg-info", "*.so*")
    for part in ("generated", "include", "kernels", "src"):
        shutil.copytree(ROOT / part, folder / part, symlinks=True, ignore=unwanted)
    shutil.copy(ROOT / "CMakeLists.txt", folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        run("git", *command, cwd=folder)
    return folder


def check_installed(site):
    """It has to work with nothing but a driver."""
    source = """
import culvert, culvert.raw.cuda as cuda
stream = culvert.Stream(culvert.Device())
values = culvert.tolist(stream, culvert.array(stream, b"a"))
print(culvert._library.library._name, cuda.__file__, values)
"""
    output = script(source, env={"PYTHONPATH": str(site), "CULVERT_LIBRARY": ""})
    assert output == f"{site}/culvert/libculvert.so.0 {site}/culvert/raw/cuda.py [97]\n"
    assert (site / "culvert/py.typed").exists() and (site / "culvert/_native.pyi").exists()


def test_a_wheel_holds_the_library_of_a_prefix(checkout, tmp_path, driver):
    build = *PIP, "wheel", *OFFLINE, "-w", tmp_path, checkout / PACKAGE
    assert "has no lib/" in run(*build, env={"CULVERT_PREFIX": str(tmp_path)}, ok=False).stderr
    run(*build, env={"CULVERT_PREFIX": str(Path(os.environ["CULVERT_LIBRARY"]).parents[1])})
    (wheel,) = tmp_path.glob("culvert-*-cp311-abi3-linux_*.whl")
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", tmp_path / "site", wheel)
    check_installed(tmp_path / "site")


def test_pip_builds_it_all_from_a_git_url(checkout, tmp_path, driver):
    source = f"git+{checkout.as_uri()}#subdirectory={PACKAGE}"
    quick = {
        "CULVERT_PREFIX": "",
        "CUDA_HOME": os.environ.get("CULVERT_TEST_TOOLKIT", ""),
        "CMAKE_ARGS": "-DCULVERT_PRECOMPILE=OFF -DCMAKE_BUILD_TYPE=None",
    }
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", tmp_path, source, env=quick)
    check_installed(tmp_path)
    dynamic = run("readelf", "-d", tmp_path / "culvert/libculvert.so.0").stdout
    (search,) = re.findall(r"path: \[(.*)\]", dynamic)
    assert all(folder.startswith("$ORIGIN/../nvidia/") for folder in search.split(":"))


def test_the_versions_are_the_library_s():
    version = script("import culvert; print(culvert.raw.cul_version())").strip()
    for path in (f"{PACKAGE}/pyproject.toml", f"{CRATE}/Cargo.toml"):
        assert f'\nversion = "{version}"' in (ROOT / path).read_text()


def test_a_missing_library_is_explained():
    done = run(sys.executable, "-c", "import culvert", env={"CULVERT_LIBRARY": "/no.so"}, ok=False)
    assert re.search("ImportError: .*/no.so.*set CULVERT_LIBRARY", done.stderr)


def test_the_library_is_found_in_python_s_prefix(tmp_path):
    (tmp_path / "lib").mkdir()
    (path := tmp_path / "lib/libculvert.so.0").symlink_to(os.environ["CULVERT_LIBRARY"])
    source = f"import sys; sys.prefix = {str(tmp_path)!r}\n"
    source += "import culvert; print(culvert._library.library._name)"
    assert script(source, env={"CULVERT_LIBRARY": ""}) == f"{path}\n"


def test_importing_needs_no_driver_and_loads_little():
    source = """
import sys, culvert
print([name for name in ("asyncio", "culvert.raw.cuda") if name in sys.modules])
try:
    culvert.Device()
except culvert.UnavailableError as error:
    print(error.name)
"""
    output = script(source, env={"CULVERT_CUDA_LIBRARY": "/no.so"})
    assert output == "[]\nCUL_ERROR_LIBRARY_NOT_FOUND\n"


def test_a_type_checker_sees_both_layers(tmp_path):
    (tmp_path / "user.py").write_text("""import culvert
from culvert.raw import cuda
stream = culvert.Stream(culvert.Device())
count: str = cuda.cuDeviceGetCount()
cuda.cuMemcpyHtoD(0, b"fine", 4)
culvert.reduce(stream, culvert.empty(stream, 1, culvert.f32), [1.0])
culvert.sort(stream, culvert.array(stream, b"fine"), descending=True)
cuda.cuGraphAddEmptyNode(0, ["node"], 1)
""")
    done = run(sys.executable, "-m", "mypy", "--strict", "user.py", cwd=tmp_path, ok=False)
    assert re.findall(r"^(\S+): error", done.stdout, re.M) == [
        "user.py:4",
        "user.py:6",
        "user.py:8",
    ]


@pytest.fixture(scope="module")
def cargo(checkout):
    if "CULVERT_TEST_WITHOUT_RUST" in os.environ:
        pytest.skip("the crate needs a recent Rust")

    def call(*arguments, prefix=Path(os.environ["CULVERT_LIBRARY"]).parents[1], **options):
        environment = {"CULVERT_PREFIX": str(prefix), "RUSTFLAGS": "-D warnings"}
        return run(
            "cargo", "--offline", *arguments, cwd=checkout / CRATE, env=environment, **options
        )

    return call


def test_the_crate_s_tests_pass(cargo, driver):
    assert re.search(r"ok\. [1-9]\d* passed", cargo("test", "--test", "calls").stdout)


def test_the_crate_s_example_runs(cargo, driver):
    done = cargo("run", "-q", "--example", "sort", ok=not ON_FAKE)
    # The fake takes every call, but runs no kernel.
    assert ("order differs" in done.stderr) if ON_FAKE else ("sorted 1048576 keys" in done.stdout)


def test_the_crate_s_layouts_hold_in_every_release(cargo, tmp_path):
    (tmp_path / "include/culvert").mkdir(parents=True)
    (tmp_path / "lib").mkdir()
    assert "set CULVERT_PREFIX" in cargo("check", prefix=tmp_path, ok=False).stderr
    (tmp_path / "lib/libculvert.so").touch()
    described = [json.loads(path.read_text()) for path in ROOT.glob("generated/api/*.json")]
    releases = {one["library"]["name"]: one["releases"] for one in described if "releases" in one}
    for index in range(max(map(len, releases.values()))):
        lines = []
        for name, known in releases.items():
            major, minor = map(int, known[index % len(known)].split("."))
            lines.append(f"#define CULVERT_{name.upper()}_VERSION {major * 1000 + minor * 10}\n")
        (tmp_path / "include/culvert/config.h").write_text("".join(lines))
        assert "Checking culvert-sys" in (done := cargo("check", prefix=tmp_path)).stderr or (
            "Compiling culvert-sys" in done.stderr
        )
