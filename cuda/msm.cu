#include "cuda/dialect.cuh"

#include "cl/msm.cl"
