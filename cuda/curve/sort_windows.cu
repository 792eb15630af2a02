#include "cuda/dialect.cuh"

#include "cl/curve/sort_windows.cl"
