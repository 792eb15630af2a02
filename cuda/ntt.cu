#include "cuda/dialect.cuh"

#include "cl/ntt.cl"
