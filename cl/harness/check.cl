// Kernels that check a buffer on the device, so that only a few words go to the host. The host
// clears `sums` first.
#include "cl/dialect.cl"

// SplitMix64's output function (Steele, Lea and Flood, 2014). It is a bijection for each position,
// so a change of any one word changes the sum.
FUNCTION u64 hash_word(u64 word, u64 position) {
    word += (position + 1) * 0x9e3779b97f4a7c15UL;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9UL;
    word = (word ^ word >> 27) * 0x94d049bb133111ebUL;
    return word ^ word >> 31;
}

// Adds the hashes of the bytes from `start` to `end` to a slot of `sums`. OpenCL 1.2 has atomics on
// 32 bits only, so the two halves are summed apart.
KERNEL void check_sum(GLOBAL const u64 *words, u64 start, u64 end, u64 work_items, GLOBAL u32 *sums,
                      u64 slot) {
    LOCAL_ARRAY u32 group_sums[2];
    u64 id = get_global_id(0), first_word = (start + 7) / 8, end_word = end / 8, sum = 0;
    if (get_local_id(0) == 0) {
        group_sums[0] = group_sums[1] = 0;
    }
    _Pragma("unroll 4") for (u64 i = first_word + id; i < end_word; i += work_items) {
        sum += hash_word(words[i], i);
    }
    if (id == 0) {
        GLOBAL const unsigned char *bytes = (GLOBAL const unsigned char *)words;
        u64 i = start;
        for (; i < end && i < 8 * first_word; i++) {
            sum += hash_word(bytes[i], ~i);
        }
        for (i = i > 8 * end_word ? i : 8 * end_word; i < end; i++) {
            sum += hash_word(bytes[i], ~i);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(group_sums, (u32)sum);
    atomic_add(group_sums + 1, (u32)(sum >> 32));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        atomic_add(sums + 2 * slot, group_sums[0]);
        atomic_add(sums + 2 * slot + 1, group_sums[1]);
    }
}

// Sets sums[0] if any number may be outside the tolerance. The host then checks the buffer itself.
// Equality is tested on the bits, because a device may flush denormal numbers to zero.
#define DEFINE_CHECK_CLOSE(name, real, bits)                                                       \
    KERNEL void name(GLOBAL const bits *buffer, u64 first, GLOBAL const bits *expected, u64 count, \
                     u64 work_items, real absolute, real relative, GLOBAL u32 *sums) {             \
        for (u64 i = get_global_id(0); i < count; i += work_items) {                               \
            union {                                                                                \
                bits word;                                                                         \
                real number;                                                                       \
            } a = {buffer[first + i]}, b = {expected[i]};                                          \
            if (a.word != b.word && !(isnan(a.number) && isnan(b.number)) &&                       \
                !(fabs(a.number - b.number) < absolute + relative * fabs(b.number))) {             \
                atomic_or(sums, 1U);                                                               \
                return;                                                                            \
            }                                                                                      \
        }                                                                                          \
    }

DEFINE_CHECK_CLOSE(check_close_f32, float, u32)
#if defined(cl_khr_fp64) || USE_PTX
DEFINE_CHECK_CLOSE(check_close_f64, double, u64)
#endif
