"""Checks each kernel's registers and spills, as ptxas reported them. usage: kernel_resources.py LOG..."""

import re
import sys
from pathlib import Path

# Two blocks then share a multiprocessor's 65,536 registers.
MOST_REGISTERS = 128
# These hold a sorting network or many matrices in registers, and have enough work in flight with one block.
# The hardware's limit is 255, and a kernel that gets there is about to spill.
HUNGRY = {"median7": 168, "median9": 250, "convolve_int16": 232, "shrink_rgba16": 232}
# A few words outside the loops are the price of fitting one more block.
MOST_SPILLED_BYTES = 64

ENTRY = re.compile(
    r"entry function 'gf_(kernel|wave)_(\w+)' for '(\w+)'.*?(\d+) bytes stack frame.*?Used (\d+) registers", re.DOTALL
)


def main():
    entries = [entry for log in sys.argv[1:] for entry in ENTRY.findall(Path(log).read_text())]
    failed = 0
    for form, name, card, stack, registers in entries:
        if int(stack) > MOST_SPILLED_BYTES or int(registers) > HUNGRY.get(name, MOST_REGISTERS):
            print(f"gf_{form}_{name} on {card}: {registers} registers, {stack} bytes of local memory")
            failed += 1
    print("kernel resources on", *sorted({entry[2] for entry in entries}, key=lambda card: int(card[3:])))
    print(f"{len(entries) - failed} passed, {failed} failed")
    sys.exit(failed > 0 or not entries)


if __name__ == "__main__":
    main()
