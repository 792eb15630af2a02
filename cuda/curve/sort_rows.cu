#include "cuda/dialect.cuh"

#include "cl/curve/sort_rows.cl"
