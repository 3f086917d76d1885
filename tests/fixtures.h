// Files in memory, for the steps that name one.
#pragma once

// "@logo.png", "@gray.png", "@wide.png", "@look.cube", "@fine.cube", "@beyond.cube" and "@shaped.cube" become
// such an argument. Any other stays as it is.
const char *with_fixture(const char *argument);
