// The blind rotation of cl/tfhe/blind_rotation.cl, for jobs that are too few to fill the card. A
// cluster of four work-groups does one job, so each step takes less time.
//
// A work-item holds four values of one polynomial, and the FFT has five passes of two stages. The
// first pass splits each polynomial into four blocks, and each group then transforms one block of
// both polynomials. After the second pass, each warp has blocks of its own.
#ifndef PTX_TFHE_CLUSTER_ROTATION_H
#define PTX_TFHE_CLUSTER_ROTATION_H

#include "cl/tfhe/blind_rotation.cl"
#include "cuda/common/cluster.cuh"

#define CLUSTER_SIZE 4
#define PASSES 5
#define BLOCK_POINTS (POINTS / CLUSTER_SIZE)
#define EACH_OF_FOUR(i) UNROLLED for (u32 i = 0; i < 4; i++)

// What the other groups send in a transposition, and a transaction barrier for each warp.
typedef struct {
    Complex values[CLUSTER_SIZE][ROTATION_THREADS];
    u64 barriers[ROTATION_THREADS / 32];
} ClusterBuffer;

// Sends value i to the work-item with the same index in work-group i. Two buffers are used in turn.
// A work-group has read one before it sends its next message, and nothing overwrites that buffer
// until that message has arrived.
FUNCTION void transpose_cluster(Complex *values, ClusterBuffer *buffer, u32 step) {
    u64 *arrivals = buffer->barriers + threadIdx.x / 32;
    EACH_OF_FOUR(i) {
        send_two_words(&buffer->values[cluster_rank()][threadIdx.x], arrivals, i,
                       as_ulong(values[i].re), as_ulong(values[i].im));
    }
    await_bytes(arrivals, 32 * 4 * sizeof(Complex), threadIdx.x % 32 == 0, step);
    EACH_OF_FOUR(i) {
        values[i] = buffer->values[i][threadIdx.x];
    }
}

// The polynomial that a work-item holds in a pass, and the position of its value i.
FUNCTION u32 polynomial_in(u32 pass) {
    return pass < 2 ? threadIdx.x / 64 : threadIdx.x / 16 % 2;
}

FUNCTION u32 position_in(u32 pass, u32 i) {
    u32 stride = BLOCK_POINTS >> 2 * pass;
    u32 butterfly = 64 * cluster_rank() +
                    (pass < 2 ? threadIdx.x % 64 : threadIdx.x / 32 * 16 + threadIdx.x % 16);
    return (butterfly / stride * 4 + i) * stride + butterfly % stride;
}

// The swizzle avoids bank conflicts in every pass. It is linear over GF(2), so the address of a
// work-item's value i is that of its first value XORed with a constant.
FUNCTION u32 swizzle(u32 position) {
    return position % BLOCK_POINTS ^ (position >> 3 & 1) ^ (position >> 4 & 1) * 6;
}

FUNCTION u32 first_offset(u32 pass) {
    u32 offset =
        (polynomial_in(pass) * BLOCK_POINTS + swizzle(position_in(pass, 0))) * sizeof(Complex);
    // This keeps the compiler from working it out again in each step.
    asm("" : "+r"(offset));
    return offset;
}

FUNCTION Complex *local_value(Complex *shared, u32 pass, u32 i, bool is_other) {
    u32 change = is_other * BLOCK_POINTS + swizzle(i * (BLOCK_POINTS >> 2 * pass));
    return (Complex *)((char *)shared + (first_offset(pass) ^ change * (u32)sizeof(Complex)));
}

// A work-item writes only the positions that it has read, so one barrier is enough.
FUNCTION void exchange_values(Complex *values, Complex *shared, u32 pass, u32 next_pass) {
    EACH_OF_FOUR(i) {
        *local_value(shared, pass, i, false) = values[i];
    }
    if (pass == 1 || next_pass == 1) {
        __syncthreads();
    } else {
        __syncwarp();
    }
    EACH_OF_FOUR(i) {
        values[i] = *local_value(shared, next_pass, i, false);
    }
}

// The twiddle factor of a stage, from the table for passes of four stages.
FUNCTION Complex twiddle_at(const Complex *twiddles, u32 stage, u32 position) {
    u32 start = stage < 4 ? 0 : stage < 8 ? SECOND_TWIDDLES : THIRD_TWIDDLES;
    u32 done = stage / 4 * 4, block = position / (POINTS >> stage);
    return twiddle(twiddles + start + (block >> stage % 4), 1U << done, stage % 4,
                   block % (1U << stage % 4));
}

// values = key * values. In the last pass a work-item transforms its positions of both polynomials,
// which costs less than another exchange.
FUNCTION void cluster_external_product(Complex *values, const Complex (*factors)[2],
                                       const Complex *key, u32 step, ClusterBuffer *buffers,
                                       Complex *shared) {
    const u32 last = PASSES - 1, own = polynomial_in(last), first = position_in(last, 0);
    Complex entries[4][2], others[4];
    key += ROTATION_THREADS * (first / 512 * 16 + own) + first / 4 % ROTATION_THREADS;
    EACH_OF_FOUR(i) {
        entries[i][0] = key[ROTATION_THREADS * (4 * i + 2 * own)];
        entries[i][1] = key[ROTATION_THREADS * (4 * i + 2 * (1 - own))];
    }
    forward_pass(values, 2, factors[0]);
    transpose_cluster(values, buffers, step);
    UNROLLED for (u32 pass = 1; pass < last; pass++) {
        forward_pass(values, 2, factors[pass]);
        exchange_values(values, shared, pass, pass + 1);
    }
    EACH_OF_FOUR(i) {
        others[i] = *local_value(shared, last, i, true);
    }
    __syncwarp();
    forward_pass(values, 2, factors[last]);
    forward_pass(others, 2, factors[last]);
    EACH_OF_FOUR(i) {
        values[i] = complex_mad(complex_mul(values[i], entries[i][0]), others[i], entries[i][1]);
    }
    UNROLLED for (u32 pass = last; pass > 1; pass--) {
        inverse_pass(values, 2, factors[pass]);
        exchange_values(values, shared, pass, pass - 1);
    }
    inverse_pass(values, 2, factors[1]);
    transpose_cluster(values, buffers + 1, step);
    inverse_pass(values, 2, factors[0]);
}

// Receives the accumulator's pairs after a rotation. Each is sent to the work-item that holds its
// new position.
typedef struct {
    u64 pairs[4][ROTATION_THREADS], barrier;
} RotationBuffer;

FUNCTION void cluster_rotated_digits(Complex *values, const CoefficientPair *accumulator,
                                     u32 degree, u32 step, RotationBuffer *buffer) {
    EACH_OF_FOUR(i) {
        u32 to = (position_in(0, i) + degree) % POINTS;
        send_word(&buffer->pairs[to / BLOCK_POINTS][64 * polynomial_in(0) + to % 64],
                  &buffer->barrier, to / 64 % CLUSTER_SIZE, pair_bits(accumulator[i]));
    }
    await_bytes(&buffer->barrier, sizeof(buffer->pairs), threadIdx.x == 0, step);
    EACH_OF_FOUR(i) {
        values[i] = difference_digits(buffer->pairs[i][threadIdx.x], position_in(0, i) - degree,
                                      accumulator[i]);
    }
}

// It takes the arguments of tfhe_blind_rotate. Clusters do not spread evenly over the card, so a
// multiprocessor needs room for three groups.
extern "C" __global__ __cluster_dims__(CLUSTER_SIZE, 1, 1)
    __launch_bounds__(ROTATION_THREADS,
                      3) void tfhe_cluster_rotate(const u32 *switched, const Complex *keys,
                                                  const Complex *twiddles, u64 first_step,
                                                  u64 steps, CoefficientPair *saved, u32 *pool,
                                                  u64 items, const Lookup *lookups, u64 first_job,
                                                  u64 input_slots) {
    __shared__ Complex shared[2 * BLOCK_POINTS];
    __shared__ ClusterBuffer buffers[2];
    __shared__ RotationBuffer rotation;
    u64 job = blockIdx.x / CLUSTER_SIZE;
    const Lookup *lookup = lookups + (first_job + job) / items;
    switched += job * 4 * SWITCHED_VECTORS;
    saved += (job * 2 + polynomial_in(0)) * POINTS;
    keys += (MULTI_BIT ? job * steps : first_step) * GGSW_SIZE;
    if (threadIdx.x % 32 == 0) {
        init_transaction_barrier(buffers[0].barriers + threadIdx.x / 32);
        init_transaction_barrier(buffers[1].barriers + threadIdx.x / 32);
    }
    if (threadIdx.x == 0) {
        init_transaction_barrier(&rotation.barrier);
    }

    Complex factors[PASSES][2];
    UNROLLED for (u32 stage = 0; stage < 2 * PASSES; stage++) {
        factors[stage / 2][stage % 2] = twiddle_at(twiddles, stage, position_in(stage / 2, 0));
    }
    CoefficientPair accumulator[4];
    u32 degree = body_degree(switched, shared);
    EACH_OF_FOUR(i) {
        u32 position = position_in(0, i);
        accumulator[i] = first_step > 0 ? saved[position]
                                        : initial_pair(lookup, degree, polynomial_in(0), position);
    }
    cluster_barrier();
    u32 mask_word = switched[first_step];
    ROLLED for (u32 step = 0; step < (u32)steps; step++, keys += GGSW_SIZE) {
        Complex values[4];
#if MULTI_BIT
        EACH_OF_FOUR(i) {
            values[i] = pair_digits(accumulator[i]);
        }
#else
        cluster_rotated_digits(values, accumulator, switch_modulus(mask_word), step, &rotation);
        mask_word = switched[first_step + step + 1];
#endif
        cluster_external_product(values, factors, keys, step, buffers, shared);
        EACH_OF_FOUR(i) {
            accumulator[i] = next_pair(accumulator[i], values[i]);
        }
    }
    cluster_barrier();

    u32 *result = pool + (input_slots * items + first_job + job) * BLOCK_WORDS;
    EACH_OF_FOUR(i) {
        if (first_step + steps < STEPS) {
            saved[position_in(0, i)] = accumulator[i];
        } else {
            extract_sample(result, lookup, polynomial_in(0), position_in(0, i), accumulator[i]);
        }
    }
}

#endif
