#include "cuda/dialect.cuh"

#include "cl/curve/accumulate.cl"
