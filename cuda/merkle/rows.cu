#include "cuda/dialect.cuh"

#include "cl/merkle/rows.cl"
