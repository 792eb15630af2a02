#include "cuda/dialect.cuh"

#include "cl/fixnum.cl"
