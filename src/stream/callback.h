/* Callbacks and completion descriptors. */
#ifndef CULVERT_STREAM_CALLBACK_H
#define CULVERT_STREAM_CALLBACK_H

#include "device/device.h"

/* Completes those that the driver has not, now that the device's work is over. */
void culi_callbacks_end(culi_device *device);

#endif
