"""Exit with 0 if `keep_even` has kept just the even values, in any order."""

import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
values = np.load(folder / "values.npy")
wanted = np.sort(values[values % 2 == 0])
length = np.load(folder / "length.npy")[0]
if length != len(wanted):
    sys.exit(f"the length is {length}, not {len(wanted)}")
if not np.array_equal(np.sort(np.load(folder / "kept.npy")[:length]), wanted):
    sys.exit("the list has other values")
