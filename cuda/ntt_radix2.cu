#include "cuda/dialect.cuh"

#include "cl/ntt_radix2.cl"
