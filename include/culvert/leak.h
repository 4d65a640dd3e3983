/* What is still alive. */
#ifndef CULVERT_LEAK_H
#define CULVERT_LEAK_H

#include <culvert/handles.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Lists the handles that have not been released, one a line, with their sizes and labels.
 *
 *  @param device       Lists what was made through this handle; a zero handle lists everything,
 *                      open devices included.
 *  @param[out] text    Gets at most `size` bytes, always terminated. May be NULL.
 *  @param[out] length  Gets the length of the whole report. May be NULL.
 *  @param[out] count   Gets the number of handles. May be NULL. */
CUL_API cul_status cul_leak_report(cul_device device, char *text, size_t size, size_t *length,
                                   size_t *count);

#ifdef __cplusplus
}
#endif

#endif
