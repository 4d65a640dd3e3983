/* Copies in every direction. */
#ifndef CULVERT_COPY_H
#define CULVERT_COPY_H

#include <culvert/span.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Queues a copy between spans of one type and count, in any kind of memory. They may be the same
 *  span, but may not overlap otherwise. Buffers may be on any GPUs; to be captured, they must be on
 *  the stream's or on a peer that it has enabled. Does not wait, unless both
 *  sides are host memory or one is pageable. */
CUL_API cul_status cul_copy(cul_stream stream, cul_span destination, cul_span source);

/** Like cul_copy(), for arrays of one type and extent. */
CUL_API cul_status cul_copy_pitched(cul_stream stream, cul_pitched destination, cul_pitched source);

/** Queues setting every byte to `value`. Does not wait. */
CUL_API cul_status cul_memset(cul_stream stream, cul_span destination, uint8_t value);

/** Like cul_memset(). The gaps between rows are left alone. */
CUL_API cul_status cul_memset_pitched(cul_stream stream, cul_pitched destination, uint8_t value);

/** Copies from any host memory, after the stream's earlier work, and waits until the data has
 *  landed. Cannot be captured. To queue an upload, use cul_copy() from a pinned buffer.
 *  @param source  As many bytes as `destination` has. */
CUL_API cul_status cul_upload(cul_stream stream, cul_span destination, const void *source);

/** Copies to any host memory, after the stream's earlier work, and waits until the data is there.
 *  Cannot be captured. To queue a download, use cul_copy() to a pinned buffer.
 *  @param[out] destination  As many bytes as `source` has. */
CUL_API cul_status cul_download(cul_stream stream, void *destination, cul_span source);

/** Like cul_upload(). The host's pitches are in bytes; zero means that there are no gaps. */
CUL_API cul_status cul_upload_pitched(cul_stream stream, cul_pitched destination,
                                      const void *source, size_t row_pitch, size_t slice_pitch);

/** Like cul_download(). The host's pitches are in bytes; zero means that there are no gaps. */
CUL_API cul_status cul_download_pitched(cul_stream stream, void *destination, size_t row_pitch,
                                        size_t slice_pitch, cul_pitched source);

#ifdef __cplusplus
}
#endif

#endif
