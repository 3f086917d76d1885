"""`make bench`: kernels beside NPP, streaming beside the bus, and memory on a huge image."""

import argparse
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

from measure import Command, Usage, describe_machine, measure, print_table, rows_of

SIDE = 8192


def general_kernel(side: int) -> str:
    """The weights that bench/npp.cu uses: neither symmetric nor separable."""
    return ";".join(",".join(str(1 + (y * side + x) * 7 % 9) for x in range(side)) for y in range(side))


def kernels_beside_npp(programs: Path) -> None:
    if not (programs / "npp").exists():
        print("\nKernels beside NPP: skipped, since this CUDA Toolkit has no NPP.")
        return
    peers: dict[str, float] = {}
    for name, seconds, _route in rows_of([programs / "npp"]):
        peers[name] = min(float(seconds), peers.get(name, 1e9))
    copy_rate = 2 * 3 * SIDE * SIDE / peers.pop("copy")
    steps = [
        f"convolve {general_kernel(int(name.split('x')[1]))}" if name.startswith("convolve") else name for name in peers
    ]
    rows = []
    for (name, npp), (_, seconds, moved) in zip(
        peers.items(), rows_of([programs / "kernels", "gpu", str(SIDE), "3", *steps]), strict=True
    ):
        ours = float(seconds)
        share = int(moved) / ours / copy_rate
        rows.append([name, f"{1e3 * ours:.3f}", f"{1e3 * npp:.3f}", f"{npp / ours:.2f}", f"{share:.0%}"])
    print_table(
        f"Kernels, {SIDE}x{SIDE} RGB; a device copy moves {copy_rate / 1e9:.0f} GB/s",
        ["Filter", "ms", "NPP ms", "Times NPP", "Of copy rate"],
        rows,
    )


def every_filter(programs: Path, gpu: bool) -> None:
    columns = [("cpu", 2048, 3), ("cpu", 2048, 4)] + [("gpu", SIDE, 3), ("gpu", SIDE, 4)] * gpu
    results = [rows_of([programs / "kernels", where, str(side), str(channels)]) for where, side, channels in columns]
    rows = [
        [f"`--{cells[0][0].strip()}`"]
        + [f"{side * side / float(cell[1]) / 1e6:,.0f}" for cell, (_, side, _) in zip(cells, columns, strict=True)]
        for cells in zip(*results, strict=True)
    ]
    header = ["Filter", "One core, RGB", "One core, RGBA"] + ["GPU, RGB", "GPU, RGBA"] * gpu
    print_table("Every filter, in megapixels a second", header, rows)


def overlapped_share(trace: Path) -> float:
    """The share of kernel time during which another stream was copying."""
    spans = [(span["name"], span["ts"], span["ts"] + span["dur"]) for span in json.loads(trace.read_text())]
    kernels = [(start, end) for name, start, end in spans if name == "kernels"]
    copies = [(start, end) for name, start, end in spans if name != "kernels"]
    moments = [start + (end - start) * (i + 0.5) / 10 for start, end in kernels for i in range(10)]
    return sum(any(start < moment < end for start, end in copies) for moment in moments) / len(moments)


def streaming(programs: Path) -> None:
    trace = programs / "streaming-trace.json"
    rates = {name: float(rate) for name, rate in rows_of([programs / "streaming", trace])}
    print_table(
        f"Streaming {SIDE}x{SIDE} RGB through `--blur 2`",
        ["Memory", "GB/s each way", "Of the bus"],
        ([name, f"{rate:.1f}", f"{rate / rates['bus']:.0%}"] for name, rate in rates.items()),
    )
    print(f"\nCopies overlap {overlapped_share(trace):.0%} of the kernels' time in {trace.name}.")


def write_huge_ppm(path: Path, width: int, height: int) -> None:
    ramp = bytes((i // 40 + random.randrange(4)) % 256 for i in range(3 * (width + 1000)))
    with path.open("wb") as file:
        file.write(f"P6 {width} {height} 255\n".encode())
        for y in range(height):
            file.write(ramp[3 * (y % 1000) :][: 3 * width])


def with_gpu_memory(command: Command) -> tuple[Usage, int]:
    """Also gives the MiB by which the card's use rose, CUDA's own context included."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--id=0"]
    before = int(rows_of(query)[0][0])
    with subprocess.Popen([*query, "--loop-ms=100"], stdout=subprocess.PIPE, text=True) as watcher:
        usage = measure(command)
        watcher.terminate()
        return usage, max(int(line) for line in watcher.communicate()[0].split()) - before


def huge_images(program: Path, gpu: bool) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source.ppm")
        for height, extension in [(2000, "jpg"), (20000, "jpg"), (20000, "png")]:
            write_huge_ppm(source, 20000, height)
            image = source.with_suffix(f".{extension}")
            measure([program, source, image])
            blur: Command = [program, "--stats", "--blur", "3", image, Path(scratch, f"out.{extension}")]
            cpu = measure([*blur, "--backend", "cpu"])
            rows.append([f"{height // 50} MP {extension}", f"{cpu.seconds:.1f}", f"{cpu.peak_mb:.0f}"])
            if gpu:
                usage, device_mib = with_gpu_memory([*blur, "--backend", "gpu", "--gpu", "0"])
                rows[-1] += [f"{usage.seconds:.1f}", f"{usage.peak_mb:.0f}", str(device_mib)]
    header = ["Image", "CPU: s", "CPU: host MB"] + ["GPU: s", "GPU: host MB", "GPU: device MiB"] * gpu
    print_table("`--blur 3` on images 20,000 pixels wide", header, rows)


def main() -> None:
    parts = ["kernels", "filters", "streaming", "huge"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the gpufilter command")
    parser.add_argument("programs", type=Path, help="the folder of benchmark programs")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # as nvidia-smi numbers them
    random.seed(1)
    gpu = describe_machine(arguments.program)
    if not gpu:
        print("The GPU's figures are skipped.")
    if gpu and "kernels" in arguments.only:
        kernels_beside_npp(arguments.programs)
    if "filters" in arguments.only:
        every_filter(arguments.programs, gpu)
    if gpu and "streaming" in arguments.only:
        streaming(arguments.programs)
    if "huge" in arguments.only:
        huge_images(arguments.program, gpu)


if __name__ == "__main__":
    main()
