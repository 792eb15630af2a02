#include "cuda/dialect.cuh"

#include "cl/common/range_check.cl"
