"""Write the right output of `histogram` into the folder that holds its inputs."""

import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
bins = np.bincount(np.load(folder / "values.npy"), minlength=256)
np.save(folder / "bins.npy", bins.astype(np.uint32))
