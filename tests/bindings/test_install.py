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
    for part in (PACKAGE, CRATE, "generated/python", "generated/rust"):
        unwanted = shutil.ignore_patterns("__pycache__", "build", "target", "*.egg-info")
        shutil.copytree(ROOT / part, folder / part, symlinks=True, ignore=unwanted)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.mark.parametrize("form", ["folder", "wheel", "git"])
def test_pip_installs_it(checkout, tmp_path, form):
    source = checkout / PACKAGE
    if form == "wheel":
        run(*PIP, "wheel", *OFFLINE, "-w", tmp_path, source)
        (source,) = tmp_path.glob("culvert-*-py3-none-any.whl")
    if form == "git":
        source = f"git+{checkout.as_uri()}#subdirectory={PACKAGE}"
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", tmp_path / "site", source)
    used = "import culvert.raw.cuda as cuda; print(cuda.__file__, cuda.CUDA_ERROR_NOT_READY)"
    output = script(used, env={"PYTHONPATH": str(tmp_path / "site")})
    assert output == f"{tmp_path}/site/culvert/raw/cuda.py 600\n"
    assert (tmp_path / "site/culvert/py.typed").exists()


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
