#include "cuda/dialect.cuh"

#include "cl/fri/steps.cl"
