#include "cuda/dialect.cuh"

#include "cl/rescue.cl"
