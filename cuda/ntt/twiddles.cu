#include "cuda/dialect.cuh"

#include "cl/ntt/twiddles.cl"
