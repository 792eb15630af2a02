#include "cuda/dialect.cuh"

#include "cl/curve/batched_affine.cl"
