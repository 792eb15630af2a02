#include "cuda/dialect.cuh"

#include "cl/fixnum_teams.cl"
