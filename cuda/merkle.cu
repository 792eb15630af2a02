#include "cuda/dialect.cuh"

#include "cl/merkle.cl"
