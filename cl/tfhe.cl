// The `tfhe` workload: table look-ups on encrypted blocks.
#include "cl/tfhe/bootstrap.cl"
#include "cl/tfhe/key_switch.cl"

#if MULTI_BIT
#include "cl/tfhe/bundle.cl"
#endif
