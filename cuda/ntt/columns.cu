#include "cuda/dialect.cuh"

#include "cl/ntt/columns.cl"
