// Uses every part of OpenCL C that also runs on CUDA, and sums the results into `out`.
#include "subset_words.h"

#define TILE (1 << 6)
#if TILE >> 6 != 1
#error shifts must work in conditions too
#endif

__constant uint PRIMES[4] = {2, 3, 5, 7};

// Intel's and NVIDIA's drivers get mad_sat wrong on wide types, so the random kernels check those.
#define MAD_SAT(T, a, b, c) (sizeof(T) >= 4 ? 0 : mad_sat((T)(a), (T)(b), (T)(c)))

#define INTEGERS(T, a, b, c)                                                                       \
    (mix64(abs((T)(a))) + mix64(abs_diff((T)(a), (T)(b)) + 1UL) + mix64(add_sat((T)(a), (T)(b))) + \
     mix64(sub_sat((T)(a), (T)(b))) + mix64(hadd((T)(a), (T)(b))) + mix64(rhadd((T)(a), (T)(b))) + \
     mix64(clamp((T)(a), min((T)(b), (T)(c)), max((T)(b), (T)(c)))) + mix64(clz((T)(a))) +         \
     mix64(popcount((T)(b))) + mix64(mul_hi((T)(a), (T)(b))) +                                     \
     mix64(mad_hi((T)(a), (T)(b), (T)(c))) + mix64(MAD_SAT(T, a, b, c)) +                          \
     mix64(rotate((T)(a), (T)(b))) + mix64(bitselect((T)(a), (T)(b), (T)(c))) +                    \
     mix64((T)(a) << (T)(b)) + mix64((T)(a) >> (T)(c)))

kernel void subset(global ulong *restrict out, global uint *counters, local uint *first,
                   local ulong *second, float scale, short offset) {
    local uint tile[TILE], total;
    size_t id = get_global_id(0), own = get_local_id(0);
    ulong a = mix64(id) >> id % 67, b = mix64(a), new = mix64(b) >> (id & 32);
    local uint *slot = tile + own;
    *slot = (uint)a;
    first[own] = (uint)b;
    second[own] = new;
    if (own == 0) {
        total = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&total, *slot);
    atomic_inc(counters);
    atomic_max(counters + 1, (uint)b);
    atomic_min((global int *)counters + 2, (int)b);
    atomic_xor(counters + 3, (uint)a);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    uint shifted = (uint)b;
    shifted <<= a;
    shifted >>= id;
    ulong sum = total + tile[TILE - 1 - own] + first[own ^ 1] + second[own ^ 2] + shifted;
    sum += INTEGERS(char, a, b, new) + INTEGERS(uchar, a, b, new) + INTEGERS(short, a, b, new);
    sum += INTEGERS(ushort, a, b, new) + INTEGERS(int, a, b, new) + INTEGERS(uint, a, b, new);
    sum += INTEGERS(long, a, b, new) + INTEGERS(ulong, a, b, new);
    sum += upsample((int)a, (uint)b) + mad24((uint)a & 0xfff, (uint)b & 0xfff, PRIMES[id % 4]);
    sum += as_uint(floor(scale * (float)own)) + offset + select(1, 2, (int)(id & 1));
    sum += (own - 1) + get_num_groups(0) + get_global_size(1) + get_group_id(2) + get_work_dim();
    out[id] = sum;
}
