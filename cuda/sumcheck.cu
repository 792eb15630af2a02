#include "cuda/dialect.cuh"

#include "cl/sumcheck.cl"
