"""PyTorch and CuPy, on a GPU."""

import gc

import pytest
from rig import needs_gpu, settle

import culvert

pytestmark = needs_gpu
COUNT = 1 << 22


@pytest.fixture
def torch(driver):
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(driver):
    return pytest.importorskip("cupy")


def test_a_torch_tensor_is_sorted_in_place(torch, gpu, stream):
    for dtype in (torch.float32, torch.int64):
        original = (torch.randn(COUNT, device="cuda") * 1e6).to(dtype)
        expected, tensor = original.sort().values, torch.zeros_like(original)
        assert culvert.from_dlpack(stream, tensor).flat().address == tensor.data_ptr()
        culvert.sort(stream, tensor)
        stream.wait()
        # A slow producer: the sort must wait for the copy behind it.
        torch.cuda._sleep(100_000_000)
        tensor.copy_(original)
        culvert.sort(stream, tensor)
        stream.wait()
        assert torch.equal(tensor, expected)


def test_torch_lends_its_stream_and_takes_our_memory(torch, gpu):
    with torch.cuda.stream(torch.cuda.Stream()):
        stream = culvert.Stream.borrow(gpu, torch.cuda.current_stream())
        values, count = (
            torch.arange(10.0, device="cuda"),
            torch.zeros(1, dtype=torch.int64, device="cuda"),
        )
        culvert.select(stream, values, count, values, values % 3 == 0)
        assert values[: count.item()].tolist() == [0, 3, 6, 9]
    own = culvert.Stream(gpu)
    span = culvert.empty(own, 6, culvert.bf16)
    culvert.fill(own, span, 0)
    culvert.sleep(own, 0.05)
    culvert.fill(own, span, 1.5)
    tensor, address = torch.from_dlpack(span.reshape(2, 3)), span.address
    assert tensor.data_ptr() == address and tensor.tolist() == [[1.5] * 3] * 2
    gpu.close()
    assert tensor.sum().item() == 9


def test_torch_gets_its_memory_back_after_the_work(torch, gpu, stream):
    gc.collect()
    before = torch.cuda.memory_allocated()
    culvert.sleep(stream, 0.05)
    culvert.memset(stream, torch.empty(COUNT, device="cuda"))
    assert torch.cuda.memory_allocated() > before
    settle(gpu)
    assert torch.cuda.memory_allocated() == before


def test_torch_s_own_refusals_hold(torch, stream):
    with pytest.raises(BufferError, match="grad"):
        culvert.memset(stream, torch.zeros(4, device="cuda", requires_grad=True))
    with pytest.raises(BufferError, match="conjugate"):
        culvert.memset(stream, torch.zeros(4, dtype=torch.complex64, device="cuda").conj())
    with pytest.raises(BufferError, match="layout"):
        culvert.memset(stream, torch.zeros(4, device="cuda").to_sparse())
    with pytest.raises(TypeError, match="host memory"):
        culvert.memset(stream, torch.zeros(4))
    with pytest.raises(ValueError, match="not contiguous"):
        culvert.memset(stream, torch.zeros(4, 3, device="cuda").T)


def test_a_part_of_a_torch_tensor_follows_its_stream(torch, stream):
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.zeros(3, 4, dtype=torch.int32, device="cuda").fill_(1)
        torch.cuda._sleep(100_000_000)
        tensor.fill_(7)
        assert culvert.tolist(stream, tensor[1, 1:3]) == [7, 7]
        assert culvert.tolist(stream, tensor[:0]) == []


def test_a_cupy_array_is_sorted_in_place(cupy, gpu, stream):
    numpy = pytest.importorskip("numpy")
    keys = numpy.random.default_rng(1).integers(0, 2**32, COUNT, dtype=numpy.uint32)
    array = cupy.asarray(keys)
    assert culvert.from_dlpack(stream, array).flat().address == array.data.ptr
    culvert.sort(stream, array)
    stream.wait()
    assert (array.get() == numpy.sort(keys)).all()
    with cupy.cuda.Stream(non_blocking=True) as theirs:
        culvert.sort(culvert.Stream.borrow(gpu, theirs), array, descending=True)
        assert (array.get() == numpy.sort(keys)[::-1]).all()
    with pytest.raises(ValueError, match="not contiguous"):
        culvert.sort(stream, array[::2])


def test_cupy_takes_our_memory(cupy, stream):
    span = culvert.array(stream, range(4), culvert.i32)
    array = cupy.from_dlpack(span)
    assert array.data.ptr == span.address and array.get().tolist() == [0, 1, 2, 3]
