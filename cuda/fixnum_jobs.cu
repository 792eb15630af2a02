#include "cuda/dialect.cuh"

#include "cl/fixnum_jobs.cl"
