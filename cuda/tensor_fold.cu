#include "cuda/dialect.cuh"

#include "cl/tensor_fold.cl"
