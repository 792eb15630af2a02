// Does the jobs that fixnum_tasks.cl prepares, a team to each. Every slot of the launch is filled.
#include "cl/fixnum/power.cl"

#define ALL_LIMBS (THREADS * LIMBS)

#if JOB_WIDE_PRODUCT
FUNCTION bool ripple(limb *limbs, limb carry) {
    EACH_LIMB(i) {
        carry += limbs[i];
        limbs[i] = carry & (limb)LIMB_MASK;
        carry >>= LIMB_BITS;
    }
    return carry;
}

// The second factor is shifted up by SPARE_BITS, so that the halves of the product part between
// limbs, and the low one is again so shifted. `ones` is 2^bits - 1.
FUNCTION void feed_back(Team team, limb *high, limb *low, const limb *ones) {
    limb common_bits = (limb)LIMB_MASK;
    bool overflows = ripple(high, 0);
    EACH_LIMB(i) {
        common_bits &= high[i];
    }
    ripple(high, team_carries(team, overflows, common_bits == LIMB_MASK, 0) >> team.member & 1);
    EACH_LIMB(i) {
        high[i] ^= ones[i];
    }
    u32 lowest = SPARE_BITS / LIMB_BITS;
    low[lowest % LIMBS] |= (limb)(team.member == lowest / LIMBS) << SPARE_BITS % LIMB_BITS;
}
#endif

KERNEL void fixnum_jobs(GLOBAL lanes64 *jobs, GLOBAL limb *tables, u64 slots, u64 chain) {
    JOIN_TEAM(team);
    Job job = {jobs + get_global_id(0) / THREADS, (u32)slots / LANES};
    Modulus modulus;
    limb value[LIMBS], other[LIMBS];
    modulus.inverse = (limb)job.words[JOB_INVERSE * job.stride];
    load_limbs(team, modulus.limbs, job, JOB_MODULUS(ALL_LIMBS));
    load_limbs(team, value, job, JOB_VALUE(ALL_LIMBS));
    load_limbs(team, other, job, JOB_OTHER(ALL_LIMBS));
    ROLLED for (u32 step = 0; step < (u32)chain; step++) {
#if JOB_POWER
        GLOBAL limb *table = tables + get_global_id(0) * TABLE_ENTRIES * LIMBS;
        montgomery_power(team, value, job, table, &modulus);
#elif JOB_MULTIPLY
        montgomery_multiply(team, value, other, &modulus);
#elif JOB_SQUARE
        montgomery_square(team, value, &modulus);
#else
        product_rows(team, value, other, value, other, false, &modulus);
        if (step + 1 == chain) {
            break;
        }
        feed_back(team, value, other, modulus.limbs);
#endif
    }
#if JOB_WIDE_PRODUCT
    store_limbs(team, job, JOB_OTHER(ALL_LIMBS), other);
#else
    montgomery_reduce(team, value, value, 0, &modulus);
#endif
    store_limbs(team, job, JOB_VALUE(ALL_LIMBS), value);
}
