"""`make bench`: kernels beside NPP, streaming beside the bus, and memory on a huge image."""

import argparse
import contextlib
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

import peers
from measure import Command, Usage, describe_machine, measure, print_table, rows_of

SIDE = 8192
KERNELS = [
    "gray",
    "convolve 3x3",
    "convolve 5x5",
    "convolve 7x7",
    "convolve 15x15",
    "blur 2",
    "blur 5",
    "median 1",
    "median 2",
    "gamma 2.2",
    "sepia",
    "flip",
    "flop",
    "rotate 90",
    "resize 25%",
    "box 5",
    "box 50",
    "erode 5",
    "erode 50",
    "sobel",
    "sharpen 1",
    "bilateral 2,60",
    "equalize",
    "rotate 30",
    "pad 9001x9000",
    "overlay-width 100%|overlay @samples/logo.png",
    "lut @samples/look.cube",
    "canny 50,150",
    "clahe 3",
    "gray|blur 2|threshold 128",
]


def general_kernel(side: int) -> str:
    """The weights that bench/npp.cu uses: neither symmetric nor separable."""
    return ";".join(",".join(str(1 + (y * side + x) * 7 % 9) for x in range(side)) for y in range(side))


def as_step(name: str) -> str:
    return f"convolve {general_kernel(int(name.split('x')[1]))}" if name.startswith("convolve") else name


def time_steps(
    programs: Path, where: str, side: int | str, channels: int | str, names: list[str]
) -> dict[str, tuple[float, int]]:
    """The seconds, and the bytes read and written."""
    rows = rows_of([programs / "kernels", where, str(side), str(channels), *map(as_step, names)])
    return {name: (float(row[1]), int(row[2])) for name, row in zip(names, rows, strict=True)}


def kernels_beside_npp(programs: Path, results: Path | None) -> None:
    if not (programs / "npp").exists():
        print("\nKernels beside NPP: skipped, since this CUDA Toolkit has no NPP.")
        return
    rows = [[name] for name in KERNELS]
    for channels in [3, 1, 4]:
        npp: dict[str, float] = {}
        for name, value, _route in rows_of([programs / "npp", str(channels)]):
            npp[name] = min(float(value), npp.get(name, 1e9))
        copy_rate = 2 * channels * SIDE * SIDE / npp["copy"]
        ours = time_steps(programs, "gpu", SIDE, channels, KERNELS)
        for row, (name, (seconds, moved)) in zip(rows, ours.items(), strict=True):
            row += [f"{1e3 * seconds:.3f}", f"{npp[name] / seconds:.1f}" if name in npp else ""]
            row += [f"{moved / seconds / copy_rate:.0%}"] * (channels == 3)
        if channels == 3:
            notes = f"A device copy moves {copy_rate / 1e9:,.0f} GB/s. NPP's resize "
            notes += "antialiases." if npp["antialiases"] else "does not antialias."
            with contextlib.suppress(ImportError):
                peer = peers.torchvision_resize_seconds(SIDE)
                ratio = peer / ours["resize 25%"][0]
                notes += f" torchvision's antialiased bicubic takes {1e3 * peer:.2f} ms, {ratio:.1f} times ours."
            if results:
                results.write_text(json.dumps({name: npp[name] / ours[name][0] for name in ours if name in npp}))
    header = ["Filter", "RGB ms", "Times NPP", "Of copy rate", "Gray ms", "Times NPP", "RGBA ms", "Times NPP"]
    print_table(f"Kernels, {SIDE}x{SIDE}", header, rows)
    print(f"\n{notes}")


def sixteen_bits(programs: Path) -> None:
    names = ["gray", "blur 2", "blur 5", "convolve 3x3", "convolve 7x7", "resize 25%", "sharpen 1", "box 5"]
    rows = [[name] for name in names]
    for channels in [3, 1, 4]:
        narrow, wide = (time_steps(programs, "gpu", SIDE, f"{channels}x{depth}", names) for depth in [8, 16])
        for row, name in zip(rows, names, strict=True):
            row.append(f"{1e3 * wide[name][0]:.3f} ({wide[name][0] / narrow[name][0]:.1f}×)")
    print_table("16 bits, with the multiple of the 8-bit time", ["Filter", "RGB ms", "Gray ms", "RGBA ms"], rows)


def one_core(programs: Path) -> None:
    side = 2048
    peer_times = peers.one_core_seconds(side)
    ours = time_steps(programs, "cpu", side, 3, list(peer_times))
    rows = [
        [name, f"{1e3 * ours[name][0]:.2f}", peer, f"{1e3 * seconds:.2f}", f"{seconds / ours[name][0]:.2f}"]
        for name, (peer, seconds) in peer_times.items()
    ]
    radii = time_steps(programs, "cpu", side, 3, ["box 5", "box 50", "erode 5", "erode 50"])
    on_gray = peers.one_core_gray_seconds(side)
    for name, (ours_seconds, _) in time_steps(programs, "cpu", side, 1, list(on_gray)).items():
        seconds = on_gray[name]
        rows.append(
            [
                f"{name}, on gray",
                f"{1e3 * ours_seconds:.2f}",
                "OpenCV",
                f"{1e3 * seconds:.2f}",
                f"{seconds / ours_seconds:.2f}",
            ]
        )
    rows += [[name, f"{1e3 * seconds:.2f}", "", "", ""] for name, (seconds, _) in radii.items()]
    print_table(f"One core, {side}x{side} RGB in memory", ["Filter", "ms", "Peer", "Peer ms", "Times peer"], rows)


def avx2_alone(programs: Path, rounds: int = 5) -> None:
    """We and the peers take turns, and each keeps its best time. PHOTO may name a picture to repeat."""
    side, photo, rows = 2048, os.environ.get("PHOTO"), []
    boxes, resizes = ["box 5", "box 50", "box 200"], ["resize 25%", "resize 50%", "resize 25%,box", "resize 50%,box"]
    cases = [(step, 3) for step in boxes] + [(step, 4) for step in [*boxes, "blur 2", "blur 5", "blur 20", *resizes]]
    with peers.warm_pool(1, peers.OPENCV_AVX2_ALONE) as pool:
        for step, channels in cases:
            ours, theirs = [], []
            for _ in range(rounds):
                ours.append(time_steps(programs, "avx2", side, channels, [step])[step][0])
                times = pool.apply(peers.like_step_seconds, (step, side, channels, photo))
                theirs += [(seconds, peer) for peer, seconds in times.items()]
            best, (seconds, peer) = min(ours), min(theirs)
            name = f"{step}, {'RGBA'[:channels]}"
            rows.append([name, f"{1e3 * best:.1f}", peer, f"{1e3 * seconds:.1f}", f"{seconds / best:.2f}"])
    title = f"One core with AVX2 alone, {side}x{side} of {Path(photo).name if photo else 'noise'}"
    print_table(title, ["Filter", "ms", "Faster peer", "Peer ms", "Times peer"], rows)


def thin_shapes(programs: Path, route: str) -> None:
    """Each filter with a window, at its largest, on a megapixel of RGB."""
    shapes = ["1000x1000", "1x1000000", "1000000x1", "10x100000", "100000x10"]
    steps = [
        "box 1000",
        "erode 1000",
        "blur 333",
        "blur 50",
        "median 30",
        "convolve 63x63",
        "bilateral 15,60",
        "clahe 3,64",
    ]
    times = [time_steps(programs, route, shape, 3, steps) for shape in shapes]
    place, decimals = ("The GPU", 2) if route == "gpu" else ("One core", 0)
    rows = ([step, *(f"{1e3 * of_shape[step][0]:.{decimals}f}" for of_shape in times)] for step in steps)
    print_table(f"{place}, ms for each shape", ["Filter", *shapes], rows)


def sweep(programs: Path) -> None:
    """For finding cliffs: each argument beside its neighbour, and odd widths beside a round one."""
    series: dict[str, list[float]] = {
        "blur {}": [0.3, 0.6, 1, 1.3, 2, 2.6, 3, 4, 5, 5.3, 5.6, 8, 9, 11, 13, 16, 20, 21, 30, 50, 100],
        "box {}": [1, 2, 3, 5, 10, 20, 50, 90, 91, 200],
        "erode {}": [1, 2, 3, 5, 10, 20, 50, 100],
        "median {}": [1, 2, 3, 4, 5, 7, 8, 15],
        "convolve {0}x{0}": [3, 5, 7, 9, 11, 15, 17, 19, 25, 31, 33],
        "resize {}%": [10, 20, 25, 33, 50, 75, 99, 120],
    }
    rows = []
    for form, values in series.items():
        times = time_steps(programs, "gpu", SIDE // 2, 3, [form.format(value) for value in values])
        rows.append(
            [
                form.split()[0],
                ", ".join(f"{v}: {1e6 * t:.0f}" for v, (t, _) in zip(values, times.values(), strict=True)),
            ]
        )
    even, odd = (time_steps(programs, "gpu", side, 3, KERNELS) for side in [SIDE // 2, SIDE // 2 - 3])
    worst = max(KERNELS, key=lambda name: odd[name][0] / even[name][0])
    rows.append(["odd width", f"at worst {odd[worst][0] / even[worst][0]:.2f} times as long, for {worst}"])
    print_table(f"Sweeps, {SIDE // 2}x{SIDE // 2} RGB", ["Filter", "Argument: microseconds"], rows)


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
    parts = ["kernels", "sweep", "core", "avx2", "shapes", "streaming", "calls", "huge"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the gpufilter command")
    parser.add_argument("programs", type=Path, help="the folder of benchmark programs")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--json", type=Path, help="where to write the ratios to NPP, for bench/chart.py")
    arguments = parser.parse_args()
    os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # as nvidia-smi numbers them
    random.seed(1)
    gpu = describe_machine(arguments.program)
    if not gpu:
        print("The GPU's figures are skipped.")
    if gpu and "kernels" in arguments.only:
        kernels_beside_npp(arguments.programs, arguments.json)
        sixteen_bits(arguments.programs)
    if gpu and "sweep" in arguments.only:
        sweep(arguments.programs)
    if "core" in arguments.only:
        one_core(arguments.programs)
    if "avx2" in arguments.only:
        avx2_alone(arguments.programs)
    if "shapes" in arguments.only:
        thin_shapes(arguments.programs, "cpu")
    if gpu and "shapes" in arguments.only:
        thin_shapes(arguments.programs, "gpu")
    if gpu and "streaming" in arguments.only:
        streaming(arguments.programs)
    if gpu and "calls" in arguments.only:
        print_table("Library calls on the GPU", ["Call", "Figure"], rows_of([arguments.programs / "calls"]))
    if "huge" in arguments.only:
        huge_images(arguments.program, gpu)


if __name__ == "__main__":
    main()
