// Table look-ups on encrypted blocks, by TFHE's programmable bootstrapping (Chillotti, Gama,
// Georgieva and Izabachene, 2020). A look-up is a linear combination, a key switch, a blind
// rotation and a sample extraction.
#include "cl/tfhe/blind_rotation.cl"
#include "cl/tfhe/key_switch.cl"

#if MULTI_BIT
#include "cl/tfhe/key_bundle.cl"
#endif

#if USE_CLUSTERS
#include "cuda/tfhe/cluster_rotation.cuh"
#endif
