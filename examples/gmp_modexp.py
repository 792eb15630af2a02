"""Modular exponentiation by GMP on all cores, as a rival of `fixnum`.

The arguments are the width in bits, and the files of the bases, exponents, moduli and results.
"""

import ctypes
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GMP = ctypes.CDLL("libgmp.so.10")
SAMPLES = 5


def integer(data: bytes) -> ctypes.Array[ctypes.c_uint64]:
    """Make an mpz_t, which takes two words, from little-endian bytes."""
    number = (ctypes.c_uint64 * 2)()
    size = ctypes.c_size_t
    GMP["__gmpz_init"](number)
    GMP["__gmpz_import"](number, size(len(data)), -1, size(1), 0, size(0), data)
    return number


def main() -> None:
    size = int(sys.argv[1]) // 8
    bases, exponents, moduli = (
        [integer(data[start : start + size]) for start in range(0, len(data), size)]
        for data in (Path(name).read_bytes() for name in sys.argv[2:5])
    )
    results = [integer(b"") for _ in bases]
    items = list(zip(results, bases, exponents, moduli, strict=True))
    cores, power = len(os.sched_getaffinity(0)), GMP["__gmpz_powm"]

    def work(core: int) -> None:
        # ctypes lets other threads run during each call.
        for item in items[core::cores]:
            power(*item)

    # Only the arithmetic is timed, since the built-in kernel's time also leaves out transfers.
    with ThreadPoolExecutor(cores) as pool:
        for _ in range(SAMPLES):
            start = time.perf_counter_ns()
            list(pool.map(work, range(cores)))
            print(f"time_ns={time.perf_counter_ns() - start}")

    with Path(sys.argv[5]).open("wb") as output:
        for result in results:
            data = ctypes.create_string_buffer(size)
            one, none = ctypes.c_size_t(1), ctypes.c_size_t(0)
            GMP["__gmpz_export"](data, None, -1, one, 0, none, result)
            output.write(data.raw)


if __name__ == "__main__":
    main()
