// Ctrl-C, SIGTERM and SIGHUP remove temporary files, then end the process by that same signal.
#pragma once
#include "gpufilter.h"

// Call before any thread exists.
void watch_signals(void);
// The context to cancel, or NULL.
void cancel_on_signal(gpufilter_context *context);
