#include "cuda/dialect.cuh"

#include "cl/fixnum_tasks.cl"
