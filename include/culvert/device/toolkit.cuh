// The whole device toolkit. Each of these headers also stands alone.
#ifndef CULVERT_DEVICE_TOOLKIT_CUH
#define CULVERT_DEVICE_TOOLKIT_CUH

#include <culvert/device/async_copy.cuh>
#include <culvert/device/atomic.cuh>
#include <culvert/device/bits.cuh>
#include <culvert/device/block.cuh>
#include <culvert/device/containers.cuh>
#include <culvert/device/format.cuh>
#include <culvert/device/group.cuh>
#include <culvert/device/half.cuh>
#include <culvert/device/index.cuh>
#include <culvert/device/math.cuh>
#include <culvert/device/memory.cuh>
#include <culvert/device/operators.cuh>
#include <culvert/device/ptx.cuh>
#include <culvert/device/shared.cuh>
#include <culvert/device/shuffle.cuh>
#include <culvert/device/sort.cuh>
#include <culvert/device/string.cuh>
#include <culvert/device/tile.cuh>
#include <culvert/device/types.cuh>
#include <culvert/device/warp.cuh>

#endif
