#include "cuda/dialect.cuh"

#include "cl/fixnum_stream.cl"
