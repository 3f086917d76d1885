"""Resizes a folder of WebDataset shards on a Ray cluster. Both folders must be on storage that every node shares.

usage: ray_shards.py [--chain TEXT] [--actors N] [--cpus N] [--gpus N] SHARDS OUTPUT
"""

import argparse
import sys
from pathlib import Path

import ray
from gpufilter.datasets import ConvertShards


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--chain", default="--resize 224x224^ --crop 224x224", help="write --chain='--gray'")
    parser.add_argument("--format", default="jpeg")
    parser.add_argument("--actors", type=int, default=1, help="each has one context")
    parser.add_argument("--cpus", type=int, default=1, help="for each actor")
    parser.add_argument("--gpus", type=float, default=0, help="for each actor")
    arguments = parser.parse_args()
    shards = sorted(str(path.absolute()) for path in arguments.shards.glob("*.tar"))
    if not shards:
        parser.error(f"{arguments.shards} has no shards")

    ray.init()  # RAY_ADDRESS names a cluster
    # A shard appears whole or not at all, so Ray may give a lost worker's shards to another, and a run may resume.
    rows = ray.data.from_items(shards, override_num_blocks=len(shards)).map_batches(
        ConvertShards,
        fn_constructor_args=[arguments.chain, arguments.output.absolute()],
        fn_constructor_kwargs={
            "format": arguments.format,
            "skip_existing": True,
            "threads": arguments.cpus,
            "backend": "auto" if arguments.gpus else "cpu",
            "gpus": "all" if arguments.gpus else None,  # of those that Ray shows it
        },
        batch_size=1,
        compute=ray.data.ActorPoolStrategy(size=arguments.actors),
        num_cpus=arguments.cpus,
        num_gpus=arguments.gpus,
    )
    any_failed = False
    for row in rows.iter_rows():
        print(f"{row['input']!r}: {row['status']}, {row['images']} images", flush=True)
        if row["error"]:
            print(row["error"], file=sys.stderr)
            any_failed = True
    return int(any_failed)


if __name__ == "__main__":
    sys.exit(main())
