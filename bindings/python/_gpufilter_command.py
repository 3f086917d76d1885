"""Becomes the wheel's command, which must lie beside its libraries. It is outside the package so as to skip NumPy."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and a program inherits that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "gpufilter", "gpufilter"), sys.argv)
