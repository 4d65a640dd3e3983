"""Builds the extension module, and puts Culvert's C library beside it."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PROJECT = Path(__file__).resolve().parent.joinpath("../../..").resolve()
SONAME = "libculvert.so.0"
# Where pip puts NVIDIA's libraries, for CUDA 13 and for CUDA 12.
NVIDIA_FOLDERS = ("cu13", "cuda_nvrtc", "nvjitlink")


def library_in(prefix: Path) -> Path | None:
    return next(filter(Path.exists, (prefix / lib / SONAME for lib in ("lib", "lib64"))), None)


class BuildExtension(build_ext):
    def build_library(self) -> Path:
        if not (PROJECT / "CMakeLists.txt").exists():
            sys.exit("this copy lacks Culvert's C sources; set CULVERT_PREFIX to an installed one")
        folder = Path(self.build_temp, "library").resolve()
        search = ";".join(f"$ORIGIN/../nvidia/{name}/lib" for name in NVIDIA_FOLDERS)
        options = [
            *(["-GNinja"] if shutil.which("ninja") else []),
            "--fresh",
            "-DBUILD_TESTING=OFF",
            "-DCULVERT_EXAMPLES=OFF",
            # CMake ends a build's own search path with an empty entry, which means ".".
            "-DCMAKE_BUILD_WITH_INSTALL_RPATH=ON",
            f"-DCMAKE_INSTALL_RPATH={search}",
            *shlex.split(os.environ.get("CMAKE_ARGS", "")),
        ]
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
        self.spawn(["cmake", "-S", str(PROJECT), "-B", str(folder), *options])
        self.spawn(["cmake", "--build", str(folder), "--target", "culvert", "--parallel", jobs])
        return folder

    def run(self) -> None:
        if chosen := os.environ.get("CULVERT_PREFIX"):
            prefix = Path(chosen)
        else:
            prefix = Path(sys.prefix) if library_in(Path(sys.prefix)) else self.build_library()
        if (library := library_in(prefix)) is None:
            sys.exit(f"CULVERT_PREFIX is {prefix}, which has no lib/{SONAME}")
        (extension,) = self.extensions
        # A build folder has only some of the headers.
        headers = PROJECT / "include", PROJECT / "generated/include", prefix / "include"
        extension.include_dirs = list(map(str, headers))
        extension.extra_objects = [str(library)]
        self.force = True
        super().run()
        shutil.copy(library, Path(self.get_ext_fullpath(extension.name)).with_name(SONAME))


OPTIMISED = ["-O2", "-g0", "-flto", "-fno-plt", "-fvisibility=hidden"]

setup(
    cmdclass={"build_ext": BuildExtension},
    ext_modules=[
        Extension(
            "culvert._native",
            sources=sorted(map(str, Path("native").glob("*.c"))),
            depends=sorted(map(str, Path("native").glob("*.h"))),
            extra_compile_args=["-std=c11", *OPTIMISED],
            extra_link_args=OPTIMISED,
            py_limited_api=True,
        )
    ],
)
