#include "cuda/dialect.cuh"

#include "cl/probe.cl"
