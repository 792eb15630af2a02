#include "cuda/dialect.cuh"

#include "cl/field.cl"
