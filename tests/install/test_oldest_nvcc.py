"""The kernels build with the oldest supported compiler, in a toolkit as conda lays it out."""

import os
import re
from pathlib import Path

import pytest
from tools import ROOT, run

TOOLKIT = os.environ.get("CULVERT_TEST_OLDEST_TOOLKIT")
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
    assert str(Path(TOOLKIT, "bin/nvcc").resolve()) in output


@pytest.mark.parametrize("capability", [75, 90])
def test_it_accepts_every_kernel(build, tmp_path, capability):
    # Generating the code would take minutes. One error at the end stops nvcc after its front end.
    text = "".join(path.read_text() for path in sorted(build.glob("kernels/*.cu")))
    (tmp_path / "all.cu").write_text(text + 'static_assert(false, "the end");\n')
    flags = ["-std=c++17", f"-I{ROOT}/include", f"-I{ROOT}/kernels", f"-arch=sm_{capability}"]
    nvcc = Path(TOOLKIT, "bin/nvcc").resolve()
    output = run(nvcc, *flags, "-ptx", "all.cu", cwd=tmp_path, ok=False)
    assert re.findall(r"error: .*", output) == ['error: static assertion failed with "the end"']
