// The harness's own kernels. They measure a device's peak rates, flush its cache, delay its queue
// and check its buffers.
#include "cl/harness/check.cl"
#include "cl/common/lanes.cl"

// The number of independent sums in a work-item. It is enough to hide an instruction's latency.
#define SUMS 8
#define EACH_SUM(i) UNROLLED for (u32 i = 0; i < SUMS; i++)

typedef struct __attribute__((aligned(16))) {
    u64 words[2 * LANES];
} CopyUnit;

KERNEL void probe_copy(GLOBAL CopyUnit *buffer, u64 half_count) {
    buffer[half_count + get_global_id(0)] = buffer[get_global_id(0)];
}

// Reads the buffer. The store keeps the compiler from removing the loads, and never runs, because
// no word of the buffer is all ones.
KERNEL void probe_read(GLOBAL CopyUnit *buffer) {
    CopyUnit unit = buffer[get_global_id(0)];
    u64 all = ~0UL;
    UNROLLED for (u32 i = 0; i < 2 * LANES; i++) {
        all &= unit.words[i];
    }
    if (all == ~0UL) {
        buffer->words[0] = 0;
    }
}

// Returns sum + (its low 32 bits) * factor. It is PTX because NVIDIA's assembler makes two
// instructions of the same expression in C.
FUNCTION lanes64 multiply_add(lanes64 sum, u32 factor) {
#if USE_PTX
    asm("{ .reg .u32 low, high, next;"
        "mov.b64 {low, high}, %0; mad.lo.cc.u32 next, low, %1, low; madc.hi.u32 high, low, %1, "
        "high;"
        "mov.b64 %0, {next, high}; }"
        : "+l"(sum)
        : "r"(factor));
    return sum;
#else
    return sum + (sum & 0xffffffffUL) * (u64)factor;
#endif
}

// Each round makes SUMS * LANES products of 32 by 32 bits.
KERNEL void probe_integer(GLOBAL lanes64 *buffer, u64 rounds) {
    lanes64 sums[SUMS], total = 0;
    u32 factor = (u32)(rounds >> 32);
    EACH_SUM(i) {
        sums[i] = buffer[i] + get_global_id(0);
    }
    _Pragma("unroll 8") for (u32 done = 0; done < (u32)rounds; done++) {
        EACH_SUM(i) {
            sums[i] = multiply_add(sums[i], factor);
        }
    }
    EACH_SUM(i) {
        total ^= sums[i];
    }
    buffer[SUMS + 1 + get_global_id(0)] = total;
}

// Each round makes SUMS fused multiply-adds in the type.
#define FLOAT_PROBE(name, real, scalar)                                                            \
    KERNEL void name(GLOBAL real *buffer, u64 rounds) {                                            \
        real sums[SUMS], factor = buffer[SUMS], total = 0;                                         \
        EACH_SUM(i) { sums[i] = buffer[i] + (scalar)get_global_id(0); }                            \
        _Pragma("unroll 32") for (u32 done = 0; done < (u32)rounds; done++) {                      \
            EACH_SUM(i) { sums[i] = sums[i] * factor + factor; }                                   \
        }                                                                                          \
        EACH_SUM(i) { total += sums[i]; }                                                          \
        buffer[SUMS + 1 + get_global_id(0)] = total;                                               \
    }

#if LANES == 1
FLOAT_PROBE(probe_fp32, float, float)
#elif LANES == 2
FLOAT_PROBE(probe_fp32, float4, float)
#elif LANES == 4
FLOAT_PROBE(probe_fp32, float8, float)
#else
FLOAT_PROBE(probe_fp32, float16, float)
#endif

#if defined(cl_khr_fp64) || USE_PTX
#if LANES == 1
FLOAT_PROBE(probe_fp64, double, double)
#else
FLOAT_PROBE(probe_fp64, JOIN(double, LANES), double)
#endif
#endif

#if HAS_TENSOR_CORES
#include "cuda/common/mma.cuh"

// Each round makes SUMS * 128 products of bytes for a work-item.
KERNEL void probe_tensor(GLOBAL u32 *buffer, u64 rounds) {
    u32 sums[SUMS][4] = {{0}}, a = buffer[0], b = buffer[1], total = 0;
    for (u32 done = 0; done < (u32)rounds; done++) {
        EACH_SUM(i) {
            mma_m16n8k32(sums[i], a, b, a, b, a, b);
        }
    }
    EACH_SUM(i) {
        total ^= sums[i][0];
    }
    buffer[2 + get_global_id(0)] = total;
}
#endif

#if USE_PTX
FUNCTION u64 nanoseconds_now(void) {
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

KERNEL void probe_wait(u64 nanoseconds) {
    u64 start = nanoseconds_now();
    while (nanoseconds_now() - start < nanoseconds) {
    }
}
#endif
