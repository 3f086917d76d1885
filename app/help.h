#pragma once

// The whole page when `topic` is NULL. Returns the exit status.
int show_help(const char *topic);
