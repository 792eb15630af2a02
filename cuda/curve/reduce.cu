#include "cuda/dialect.cuh"

#include "cl/curve/reduce.cl"
