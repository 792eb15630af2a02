#include "cuda/dialect.cuh"

#include "cl/curve/precompute.cl"
