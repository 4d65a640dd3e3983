"""The kernels build with the oldest supported compiler, in a toolkit as conda lays it out."""

import os
import re
from pathlib import Path

import pytest
from tools import ROOT, run

TOOLKIT = os.environ.get("CULVERT_TEST_OLDEST_TOOLKIT")
NVCC = Path(TOOLKIT or "", "bin/nvcc").resolve()
pytestmark = [
    pytest.mark.skipif(not TOOLKIT, reason="needs nvcc 12.0"),
    pytest.mark.xdist_group("oldest nvcc"),
]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oldest")
    options = ["-DBUILD_TESTING=OFF", "-DCULVERT_WITH_NCCL=OFF", "-DCULVERT_ARCHITECTURES=90"]
    environment = {**os.environ, "CUDA_HOME": TOOLKIT}
    assert "CUDA 12.0" in run(
        "cmake", "-S", ROOT, "-B", folder, "-GNinja", *options, env=environment
    )
    return folder


def test_the_build_makes_a_fatbin_with_it(build):
    [source] = build.glob("kernels/fill*.cu")
    output = run("ninja", "-v", "-C", build, f"kernels/{source.stem}.fatbin")
    assert str(NVCC) in output


@pytest.mark.parametrize("capability", [75, 90])
def test_it_accepts_every_kernel(build, tmp_path, capability):
    # Generating the code would take minutes. One error at the end stops nvcc after its front end.
    text = "".join(path.read_text() for path in sorted(build.glob("kernels/*.cu")))
    (tmp_path / "all.cu").write_text(text + 'static_assert(false, "the end");\n')
    flags = ["-std=c++17", f"-I{ROOT}/include", f"-I{ROOT}/kernels", f"-arch=sm_{capability}"]
    output = run(NVCC, *flags, "-ptx", "all.cu", cwd=tmp_path, ok=False)
    assert re.findall(r"error: .*", output) == ['error: static assertion failed with "the end"']


def test_its_assembler_finds_registers_for_the_largest_kernel(tmp_path):
    (tmp_path / "a.cu").write_text("""#include "sort/engine.cuh"
        namespace culi { CULI_KERNEL(largest, sorting::engine<u16, true>) }""")
    flags = ["-std=c++17", f"-I{ROOT}/include", f"-I{ROOT}/kernels", "-arch=sm_90"]
    run(NVCC, *flags, "-cubin", "a.cu", cwd=tmp_path)
    assert b"largest" in (tmp_path / "a.cubin").read_bytes()


def test_each_warp_reduction_goes_through_a_shuffle(tmp_path):
    """Without one, this ptxas loses the result where it is the upper half of a 64-bit value."""
    (tmp_path / "a.cu").write_text("""#include <culvert/device/warp.cuh>
        __global__ void least(unsigned *x) { *x = cul::warp_reduce(*x, cul::minimum{}); }""")
    run(NVCC, "-std=c++17", f"-I{ROOT}/include", "-arch=sm_90", "-ptx", "a.cu", cwd=tmp_path)
    assert re.findall(r"(redux|shfl)\.sync", (tmp_path / "a.ptx").read_text()) == ["redux", "shfl"]

    sources = [*ROOT.glob("kernels/**/*.cuh"), *ROOT.glob("include/**/*.cuh")]
    users = [path.name for path in sources if re.search(r"__reduce_|redux\.", path.read_text())]
    assert users == ["warp.cuh"]
