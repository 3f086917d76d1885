// `gpufilter info`: what the headers of files say.
#pragma once
#include "app/arguments.h"

int describe_files(const command *parsed);
