#include "cuda/dialect.cuh"

#include "cl/tfhe.cl"
