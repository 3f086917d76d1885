#pragma once
#include "app/arguments.h"

// Plans and runs the command's images, one per thread. Returns the exit status.
int filter_images(const command *parsed);
