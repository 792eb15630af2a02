// A cooperative group, or `coop`, is THREADS neighbouring work-items that share one number. THREADS
// is a power of two up to 32, and divides the work-group size. A member's `rank` is its index in
// the cooperative group.
//
// Members communicate by warp shuffles on NVIDIA cards, and through local memory elsewhere. So
// every work-item of the work-group must reach each of the calls below.
#ifndef FIXNUM_COOPERATIVE_GROUP_H
#define FIXNUM_COOPERATIVE_GROUP_H

#include "cl/dialect.cl"

#define SHUFFLE_IN_LOCAL_MEMORY (THREADS > 1 && !USE_PTX)

typedef struct {
    u32 rank;
#if SHUFFLE_IN_LOCAL_MEMORY
    LOCAL u64 *slots;
#endif
} CoopGroup;

#if SHUFFLE_IN_LOCAL_MEMORY
#define DECLARE_COOP_GROUP(coop)                                                                   \
    LOCAL_ARRAY u64 coop_slots[GROUP_SIZE];                                                        \
    CoopGroup coop = {get_local_id(0) % THREADS, coop_slots + get_local_id(0) / THREADS * THREADS}
#else
#define DECLARE_COOP_GROUP(coop) CoopGroup coop = {(u32)get_local_id(0) % THREADS}
#endif

// coop_shuffle returns the `value` of the member whose rank is `from` modulo THREADS.
// coop_ballot has bit i set if the `flag` of rank i is set.
// coop_any and coop_max reduce over all the work-items that must branch together: the warp with
// shuffles, or the work-group with local memory. With THREADS = 1 they return their argument.
#if THREADS == 1
#define coop_any(coop, flag) (flag)
#define coop_max(coop, value) (value)
#define coop_shuffle(coop, value, from) (value)
#define coop_ballot(coop, flag) ((u32)(flag))
#elif USE_PTX
#include "cuda/fixnum/cooperative/group.cuh"
#else
// Intel's compiler for processors, which has this extension, crashes on an exponentiation that has
// these barriers inlined (2026.2).
#ifdef cl_intel_vec_len_hint
#define COOP_EXCHANGE ROUTINE
#else
#define COOP_EXCHANGE FUNCTION
#endif

COOP_EXCHANGE u64 coop_shuffle(CoopGroup coop, u64 value, u32 from) {
    coop.slots[coop.rank] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = coop.slots[from % THREADS];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

COOP_EXCHANGE u32 coop_ballot(CoopGroup coop, bool flag) {
    u32 votes = 0;
    coop.slots[coop.rank] = flag;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 rank = 0; rank < THREADS; rank++) {
        votes |= (u32)coop.slots[rank] << rank;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return votes;
}

FUNCTION u32 coop_max(CoopGroup coop, u32 value) {
    LOCAL u64 *all = coop.slots + coop.rank - get_local_id(0);
    all[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 other = 0; other < GROUP_SIZE; other++) {
        value = max(value, (u32)all[other]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

#define coop_any(coop, flag) (coop_max(coop, flag) != 0)
#endif

// Carry-lookahead across the members. Each says whether its part of a sum `generates` a carry, or
// `propagates` one that comes in. Bit i of the result is the carry into rank i, and bit THREADS is
// the carry out of the number.
FUNCTION u64 coop_carries(CoopGroup coop, bool generates, bool propagates, u32 carry_in) {
    u64 generating = coop_ballot(coop, generates), propagating = coop_ballot(coop, propagates);
    return (2 * generating + propagating + carry_in) ^ propagating;
}

#endif
