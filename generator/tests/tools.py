"""Where the CUDA releases are, and how to run compilers on them."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from culvert_generator import config, store
from culvert_generator.merge import snapshot_at
from culvert_generator.model import release_name

ROOT = Path(__file__).parents[2]
GENERATED = ROOT / "generated"
_BUILT_IN = config.load_libraries(config.BUILT_IN)
LIBRARIES = sorted(each["name"] for each in _BUILT_IN if "version_macros" not in each)
# Those with release numbers of their own, which test_further.py covers.
FURTHER = sorted(each["name"] for each in _BUILT_IN if "version_macros" in each)
WITHOUT_FURTHER = [f"-DCULVERT_WITH_{name.upper()}=OFF" for name in FURTHER]


def run(*command, ok=True, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    output = result.stdout + result.stderr
    assert (result.returncode == 0) == ok, f"{command} gave {result.returncode}:\n{output[-6000:]}"
    return output


@dataclass(frozen=True)
class Release:
    name: str
    include: Path
    lib: Path
    nvml: Path | None = None
    source: Path = ROOT

    @property
    def folders(self):
        return [self.include, *([self.nvml] if self.nvml else [])]

    @property
    def flags(self):
        return [f"-isystem{folder}" for folder in self.folders]

    def models(self):
        """The description and the snapshot of each library whose header is here."""
        for name in LIBRARIES:
            description = store.read_description(self.source / "generated", name)
            if any((folder / description["library"]["header"]).exists() for folder in self.folders):
                yield description, snapshot_at(description, self.name)

    def symbol(self, template):
        major, minor = self.name.split(".")
        return template.format(major=major, minor=minor)

    def build(self, folder, *options, targets=("all",)):
        """Builds the library with warnings as errors, and returns the flags that use it. Optimising
        would take most of the time, so `options` must ask for it."""
        nvml = [f"-DCULVERT_NVML_INCLUDE_DIR={self.nvml}"] if self.nvml else []
        common = ["-DBUILD_TESTING=OFF", "-DCULVERT_PRECOMPILE=OFF", "-DCULVERT_WERROR=ON"]
        common += ["-DCMAKE_BUILD_TYPE=None", *WITHOUT_FURTHER]
        include = f"-DCULVERT_CUDA_INCLUDE_DIR={self.include}"
        run("cmake", "-S", self.source, "-B", folder, "-GNinja", include, *nvml, *common, *options)
        run("cmake", "--build", folder, "-j2", "--target", *targets)
        folders = [self.source / "include", self.source / "generated/include", folder / "include"]
        return [f"-I{path}" for path in folders]


def _installed():
    toolkit = Path(os.environ.get("CULVERT_TEST_TOOLKIT", "/usr/local/cuda"))
    text = (toolkit / "include/cuda.h").read_text(errors="replace")
    name = release_name(int(re.search(r"#define CUDA_VERSION (\d+)", text)[1]))
    nvml = os.environ.get("CULVERT_TEST_NVML")
    lib = toolkit / "lib64" if (toolkit / "lib64").exists() else toolkit / "lib"
    return Release(name, toolkit / "include", lib, Path(nvml) if nvml else None)


def _releases():
    known = store.read_description(GENERATED, "cuda")["releases"]
    if folder := os.environ.get("CULVERT_TEST_RELEASES"):
        targets = {name: Path(folder, name, "targets/x86_64-linux") for name in known}
        return {name: Release(name, at / "include", at / "lib") for name, at in targets.items()}
    return {INSTALLED.name: INSTALLED} if INSTALLED.name in known else {}


INSTALLED = _installed()
RELEASES = _releases()
# The headers of cuBLAS and cuFFT that came with each release.
FETCHED = {
    name: include
    for name in RELEASES
    if (folder := os.environ.get("CULVERT_TEST_RELEASES"))
    and (include := Path(folder, f"further-{name}/targets/x86_64-linux/include")).exists()
}


def files_of(folder):
    paths = (p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    return {path.relative_to(folder): path.read_bytes() for path in paths}
