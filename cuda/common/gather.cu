#include "cuda/dialect.cuh"

#include "cl/common/gather.cl"
