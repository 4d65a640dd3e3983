/* Culvert's cores and algorithms. Needs no CUDA header. <culvert/handles.h> has the shared rules.
 */
#ifndef CULVERT_CULVERT_H
#define CULVERT_CULVERT_H

#include <culvert/buffer.h>
#include <culvert/callback.h>
#include <culvert/compile.h>
#include <culvert/copy.h>
#include <culvert/device.h>
#include <culvert/dlpack.h>
#include <culvert/elementwise.h>
#include <culvert/event.h>
#include <culvert/executable.h>
#include <culvert/graph.h>
#include <culvert/histogram.h>
#include <culvert/image.h>
#include <culvert/launch.h>
#include <culvert/leak.h>
#include <culvert/module.h>
#include <culvert/operator.h>
#include <culvert/pool.h>
#include <culvert/reduce.h>
#include <culvert/runs.h>
#include <culvert/scan.h>
#include <culvert/search.h>
#include <culvert/select.h>
#include <culvert/share.h>
#include <culvert/sort.h>
#include <culvert/span.h>
#include <culvert/status.h>
#include <culvert/stream.h>

#endif
