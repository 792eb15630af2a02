"""Times whole processes of fieldbench and of Kernel Tuner on the same kernels, through PoCL.

Usage: python benchmarks/kernel_tuner_peer.py FIELDBENCH, with kernel_tuner and pyopencl installed.
"""

import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent


def bench(name: str) -> dict:
    return tomllib.loads((HERE / f"{name}.toml").read_text())["bench"][0]


def peer(name: str) -> None:
    """Kernel Tuner's exhaustive search, with 7 samples and a check for each setting."""
    import kernel_tuner
    import numpy as np

    config = bench(name)
    words = np.random.default_rng(1).integers(0, 2**32, config["items"], np.uint32)
    answer = words.copy()
    for _ in range(8):
        answer = (answer ^ answer >> 13) * np.uint32(0x85EBCA6B)
    kernel_tuner.tune_kernel(
        "mix_words",
        (HERE / "mix.cl").read_text(),
        len(words),
        [np.zeros_like(words), words],
        {"block_size_x": config["work_group_size"], **config["defines"]},
        grid_div_x=["block_size_x", "PER_ITEM"],
        answer=[answer, None],
        lang="OpenCL",
        quiet=True,
    )


def seconds(command: list[str], cache: str) -> tuple[float, str]:
    start = time.perf_counter()
    caches = {"XDG_CACHE_HOME": cache, "POCL_CACHE_DIR": f"{cache}/pocl"}
    done = subprocess.run(
        command,
        env=os.environ | caches,
        cwd=cache,
        check=True,
        capture_output=True,
        text=True,
    )
    return time.perf_counter() - start, done.stdout


def compare(fieldbench: str) -> None:
    def ours(verb: str, name: str, *rest: str) -> list[str]:
        return [
            fieldbench,
            verb,
            str(HERE / f"{name}.toml"),
            "--device=opencl:0",
            *rest,
        ]

    def theirs(name: str) -> list[str]:
        return [sys.executable, str(Path(__file__).resolve()), "--peer", name]

    with tempfile.TemporaryDirectory() as own, tempfile.TemporaryDirectory() as other:
        pairs = [
            (
                seconds(ours("run", "nine_sizes"), own)[0],
                seconds(theirs("nine_sizes"), other)[0],
            )
            for _ in range(10)
        ]
        print(
            "warm, fieldbench and Kernel Tuner:",
            [round(statistics.median(side), 3) for side in zip(*pairs[1:])],
        )

    with tempfile.TemporaryDirectory() as own, tempfile.TemporaryDirectory() as other:
        tuning, printed = seconds(ours("tune", "search"), own)
        print(
            f"cold: tune {tuning:.1f} s, Kernel Tuner {seconds(theirs('search'), other)[0]:.1f} s"
        )
        seconds(ours("run", "search", "--set=max_time=200ms", "--out=all"), own)
        winner = tomllib.loads(printed)["bench"][0]
        chosen = {
            key: str(value)
            for key, value in (
                winner["defines"] | {"work_group_size": winner["work_group_size"]}
            ).items()
        }
        rows = list(
            csv.DictReader(Path(own, "all/results.csv").read_text().splitlines())
        )
        ours_ns = next(
            int(row["p50_ns"]) for row in rows if chosen.items() <= row.items()
        )
        print(
            f"the winner takes {ours_ns / min(int(row['p50_ns']) for row in rows):.3f} times the best of {len(rows)}"
        )


if __name__ == "__main__":
    if sys.argv[1] == "--peer":
        peer(sys.argv[2])
    else:
        compare(str(Path(sys.argv[1]).resolve()))
