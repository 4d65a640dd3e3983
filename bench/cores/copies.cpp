// Copies and memsets of every shape, in every kind of memory.
#include "rig.h"

#include <cstdlib>
#include <cstring>

namespace {

constexpr size_t largest = size_t{1} << 30;
constexpr size_t largest_pinned = 100000000;
constexpr size_t padding = 64;

struct Shape {
    const char *name;
    size_t width;
    size_t rows = 1;
    size_t slices = 1;
    // Bytes between the rows in pageable and pinned memory.
    size_t gap = 0;

    size_t bytes() const {
        return width * rows * slices;
    }
};

// A shape of odd width also starts at odd addresses.
constexpr Shape shapes[] = {{"1B", 1},
                            {"4B", 4},
                            {"333B", 333},
                            {"5000B", 5000},
                            {"20kB", 20001},
                            {"64KiB", 64 << 10},
                            {"150kB", 150002},
                            {"300kB", 300001},
                            {"600kB", 600000},
                            {"1MB", 1000001},
                            {"1.7MB", 1700000},
                            {"3MB", 3000001},
                            {"16MiB", 16 << 20},
                            {"90MB", 90000001},
                            {"1GiB", largest},
                            {"3x7B", 7, 3},
                            {"100x100B", 100, 100},
                            {"5000x4B", 4, 5000},
                            {"300000x4B.gaps", 4, 300000, 1, 8},
                            {"30000x37B", 37, 30000},
                            {"480x640B.gaps", 640, 480, 1, 24},
                            {"1080x5760B", 5760, 1080},
                            {"7x3MB.gaps", 3000001, 7, 1, 1000},
                            {"9000x9001B", 9001, 9000},
                            {"5x6x28B", 28, 6, 5},
                            {"33x65x129B.gaps", 129, 65, 33, 7},
                            {"1000x3x12B", 12, 3, 1000},
                            {"200x200x800B", 800, 200, 200}};

// An array as each side knows it.
struct Array {
    cul_pitched ours;
    CUdeviceptr address;
    CUmemorytype type;

    char *host() const {
        return reinterpret_cast<char *>(address);
    }
    bool flat() const {
        return ours.rows == 1;
    }
};

// On the device it is a part of a pitched array, with a row more in each slice.
Array lay_out(const Shape &shape, cul_span memory, CUmemorytype type) {
    const bool on_device = type == CU_MEMORYTYPE_DEVICE;
    const size_t pitch = on_device ? (shape.width + 511) / 512 * 512 : shape.width + shape.gap;
    const cul_span row = cul_span_part(memory, shape.width % 2 * (on_device ? 1 : 3), shape.width);
    void *address;
    CUL_CHECK(cul_span_address(row, &address));
    return {{row, shape.rows, shape.slices, pitch, pitch * (shape.rows + on_device)},
            reinterpret_cast<CUdeviceptr>(address),
            type};
}

cul_status queue_theirs(const Array &to, const Array &from) {
    const size_t width = to.ours.row.count;
    if (to.flat()) {
        return to.type == from.type
                   ? cul_cuMemcpyDtoDAsync(to.address, from.address, width, rig.native)
               : to.type == CU_MEMORYTYPE_DEVICE
                   ? cul_cuMemcpyHtoDAsync(to.address, from.host(), width, rig.native)
                   : cul_cuMemcpyDtoHAsync(to.host(), from.address, width, rig.native);
    }
    CUDA_MEMCPY3D copy = {};
    copy.srcMemoryType = from.type;
    copy.srcHost = from.host();
    copy.srcDevice = from.address;
    copy.srcPitch = from.ours.row_pitch;
    copy.srcHeight = from.ours.slice_pitch / from.ours.row_pitch;
    copy.dstMemoryType = to.type;
    copy.dstHost = to.host();
    copy.dstDevice = to.address;
    copy.dstPitch = to.ours.row_pitch;
    copy.dstHeight = to.ours.slice_pitch / to.ours.row_pitch;
    copy.WidthInBytes = width;
    copy.Height = to.ours.rows;
    copy.Depth = to.ours.slices;
    return cul_cuMemcpy3DAsync(&copy, rig.native);
}

cul_status transfer_theirs(bool up, const Array &device, const Array &host) {
    CUL_TRY(up ? queue_theirs(device, host) : queue_theirs(host, device));
    return cul_cuStreamSynchronize(rig.native);
}

cul_status transfer_ours(bool up, const Array &device, const Array &host) {
    const cul_pitched &near = host.ours;
    if (device.flat()) {
        return up ? cul_upload(rig.stream, device.ours.row, host.host())
                  : cul_download(rig.stream, host.host(), device.ours.row);
    }
    return up ? cul_upload_pitched(rig.stream, device.ours, host.host(), near.row_pitch,
                                   near.slice_pitch)
              : cul_download_pitched(rig.stream, host.host(), near.row_pitch, near.slice_pitch,
                                     device.ours);
}

// Sends a pattern through our copy one way, and the driver's the other.
bool round_trip(bool ours_goes_up, const Shape &shape, const Array &device, const Array &host) {
    static char seed;
    const size_t stride = shape.bytes() / 1000 + 1;
    const auto byte = [&](size_t at) -> char & {
        return host.host()[at + at / shape.width * shape.gap];
    };
    const auto write = [&](char first) {
        for (size_t at = 0; at < shape.bytes(); at += stride) {
            byte(at) = static_cast<char>(first + at / stride);
        }
    };
    write(++seed);
    CUL_CHECK((ours_goes_up ? transfer_ours : transfer_theirs)(true, device, host));
    write(static_cast<char>(~seed));
    CUL_CHECK((ours_goes_up ? transfer_theirs : transfer_ours)(false, device, host));
    for (size_t at = 0; at < shape.bytes(); at += stride) {
        if (byte(at) != static_cast<char>(seed + at / stride)) {
            return false;
        }
    }
    return true;
}

void compare_waiting(const char *memory, const Shape &shape, const Array &device,
                     const Array &host) {
    const Timing timing = {shape.bytes() < 500000 ? 12.0 : 40.0};
    for (int up = 1; up >= 0; up--) {
        const Name cell("%s.%s.%s", up ? "upload" : "download", memory, shape.name);
        if (compare(
                cell, "cuMemcpyAsync and a wait", [&] { return transfer_ours(up, device, host); },
                [&] { return transfer_theirs(up, device, host); }, timing)) {
            expect(round_trip(up, shape, device, host), cell, "a byte is wrong");
        }
    }
}

void compare_queued(const char *way, const Shape &shape, const Array &to, const Array &from) {
    compare(
        Name("copy.%s.%s", way, shape.name), "cuMemcpyAsync",
        [&] {
            return to.flat() ? cul_copy(rig.stream, to.ours.row, from.ours.row)
                             : cul_copy_pitched(rig.stream, to.ours, from.ours);
        },
        [&] { return queue_theirs(to, from); });
}

cul_status set_theirs(const Array &array) {
    const cul_pitched &shape = array.ours;
    if (array.flat()) {
        return cul_cuMemsetD8Async(array.address, 7, shape.row.count, rig.native);
    }
    for (size_t slice = 0; slice < shape.slices; slice++) {
        CUL_TRY(cul_cuMemsetD2D8Async(array.address + slice * shape.slice_pitch, shape.row_pitch, 7,
                                      shape.row.count, shape.rows, rig.native));
    }
    return CUL_OK;
}

void compare_set(const Shape &shape, const Array &array) {
    compare(
        Name("memset.device.%s", shape.name), "cuMemsetD8Async",
        [&] {
            return array.flat() ? cul_memset(rig.stream, array.ours.row, 7)
                                : cul_memset_pitched(rig.stream, array.ours, 7);
        },
        [&] { return set_theirs(array); });
}

cul_span allocate(size_t bytes, cul_memory_kind memory) {
    const cul_buffer_options options = {sizeof options, memory, false, nullptr};
    cul_buffer buffer;
    CUL_CHECK(cul_buffer_create(rig.stream, bytes + padding, &options, &buffer));
    return cul_span_of(buffer, CUL_U8, 0, bytes + padding);
}

} // namespace

void sweep_copies() {
    const cul_span spans[] = {allocate(largest, CUL_MEMORY_DEVICE),
                              allocate(largest, CUL_MEMORY_DEVICE),
                              allocate(largest_pinned, CUL_MEMORY_PINNED)};
    void *host = std::malloc(largest + padding);
    if (host == nullptr) {
        std::abort();
    }
    size_t touched = 0;
    for (const Shape &shape : shapes) {
        const size_t reach = (shape.width + shape.gap) * shape.rows * shape.slices + padding;
        if (reach > touched && (bench_wanted(Name("upload.pageable.%s", shape.name)) ||
                                bench_wanted(Name("download.pageable.%s", shape.name)))) {
            std::memset(host, 1, touched = reach);
        }
        const Array device = lay_out(shape, spans[0], CU_MEMORYTYPE_DEVICE);
        compare_waiting("pageable", shape, device,
                        lay_out(shape, cul_span_at(host, CUL_U8, reach), CU_MEMORYTYPE_HOST));
        if (reach <= largest_pinned) {
            const Array pinned = lay_out(shape, spans[2], CU_MEMORYTYPE_HOST);
            compare_waiting("pinned", shape, device, pinned);
            compare_queued("from_pinned", shape, device, pinned);
            compare_queued("to_pinned", shape, pinned, device);
        }
        compare_queued("device", shape, lay_out(shape, spans[1], CU_MEMORYTYPE_DEVICE), device);
        compare_set(shape, device);
    }
    std::free(host);
    for (const cul_span &span : spans) {
        CUL_CHECK(cul_buffer_release(span.buffer));
    }
}
