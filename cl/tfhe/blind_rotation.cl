// Blind rotation and sample extraction (Chillotti, Gama, Georgieva and Izabachene, 2020). A
// work-group of 128 work-items does one job, which is one look-up for one item. The accumulator is
// a GLWE ciphertext of two polynomials. Each polynomial stays in the registers of 64 work-items.
//
// A step's key is a GGSW ciphertext of 2 x 2 polynomials in the Fourier domain. It is scaled so
// that 1.0 in a product is the whole torus. Position 512 * half + 4 * thread + i of row r and
// column c is at index 128 * (16 * half + 4 * i + 2 * r + c) + thread.
#ifndef TFHE_BLIND_ROTATION_H
#define TFHE_BLIND_ROTATION_H

#include "cl/tfhe/ciphertext.cl"
#include "cl/tfhe/fft.cl"

#define ROTATION_THREADS 128
#define GGSW_SIZE ((u64)4 * POINTS)
#define STEPS (MULTI_BIT ? LWE_DIMENSION / 4 : LWE_DIMENSION)
#define EACH_VALUE(i) UNROLLED for (u32 i = 0; i < 16; i++)

// Offsets in `twiddles`. It holds the twiddle factors of the FFT's three passes, and then the sines
// of multiples of pi / 2048. The host also lists those of the first pass as FIRST_TWIDDLES.
#define SECOND_TWIDDLES 8
#define THIRD_TWIDDLES (SECOND_TWIDDLES + 8 * 16)
#define SINES (THIRD_TWIDDLES + 2 * 256)

// Padding in local memory avoids bank conflicts in each of the three passes.
#define PADDED(position) ((position) + (position) / 8 + (position) / 64 * 4)
#define POLYNOMIAL_PITCH (PADDED(POINTS - 1) + 1)

// A ciphertext's coefficients j and j + 1024.
typedef struct {
    u32 low, high;
} CoefficientPair;

// The gadget decomposition, which has one level. Ties round to even, because a bias would add up
// over the key's bits.
FUNCTION double gadget_digit(u32 word) {
    const u32 dropped = 32 - PBS_BASE_LOG;
    return (double)((i32)(word + (1U << (dropped - 1)) - 1 + (word >> dropped & 1)) >> dropped);
}

// Converts a real number modulo 1 to a 32-bit word. Adding 1.5 * 2^20 to the fraction leaves its
// bits in the low word of a double.
FUNCTION u32 torus_word(double value) {
    double rounded = value + 0x1.8p52;
    return (u32)as_ulong(value + ((0x1.8p52 + 0x1.8p20) - rounded));
}

FUNCTION Complex pair_digits(CoefficientPair pair) {
    Complex digits = {gadget_digit(pair.low), gadget_digit(pair.high)};
    return digits;
}

FUNCTION u64 pair_bits(CoefficientPair pair) {
    return (u64)pair.high << 32 | pair.low;
}

// The gadget digits of a rotated pair minus the accumulator's pair `own`. `bits` holds the pair
// that was at position `from` modulo 1024. Multiplying by X^1024 is like multiplying by i, so each
// wrap around the 1024 positions swaps the pair's words and negates one.
FUNCTION Complex difference_digits(u64 bits, u32 from, CoefficientPair own) {
    u32 quarter = from / POINTS % 4, sign = 1 - (quarter & 2);
    u32 low = (u32)(quarter % 2 ? bits >> 32 : bits),
        high = (u32)(quarter % 2 ? 0 - bits : bits >> 32);
    CoefficientPair difference = {sign * low - own.low, sign * high - own.high};
    return pair_digits(difference);
}

// The accumulator after a step. A classic step is a CMux, which adds the external product to the
// accumulator. A multi-bit step replaces the accumulator with the product.
FUNCTION CoefficientPair next_pair(CoefficientPair pair, Complex product) {
    pair.low = (MULTI_BIT ? 0 : pair.low) + torus_word(product.re);
    pair.high = (MULTI_BIT ? 0 : pair.high) + torus_word(product.im);
    return pair;
}

// The twiddle factors of a work-item's pass, which lie `stride` apart.
FUNCTION void load_factors(Complex *factors, u32 count, LOCAL const Complex *table, u32 stride) {
    UNROLLED for (u32 i = 0; i < count; i++, table += stride) {
        factors[i] = *table;
    }
}

// The external product, values = key * values. A work-item holds positions thread % 64 + 64 * i of
// its polynomial.
//
// A work-item writes only the positions of `shared` that it has read, so each exchange needs one
// barrier. In the third pass it holds the same positions of both polynomials, so it multiplies by
// the key there.
FUNCTION void external_product(Complex *values, LOCAL Complex *shared, GLOBAL const Complex *key,
                               LOCAL const Complex *twiddles) {
    u32 thread = get_local_id(0), offset = thread % 64, start = thread / 64 * POLYNOMIAL_PITCH;
    LOCAL Complex *first = shared + (start + PADDED(offset)),
                  *second = shared + (start + PADDED(offset / 4 * 64) + offset % 4);
#define EXCHANGE(to, to_step, from, from_step)                                                     \
    EACH_VALUE(i) { (to)[PADDED((to_step)*i)] = values[i]; }                                       \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    EACH_VALUE(i) { values[i] = (from)[PADDED((from_step)*i)]; }
    const Complex first_factors[8] = {FIRST_TWIDDLES};
    Complex factors[8];
    forward_pass(values, 4, first_factors);
    EXCHANGE(first, 64, second, 4)
    load_factors(factors, 8, twiddles + SECOND_TWIDDLES + offset / 4, 16);
    forward_pass(values, 4, factors);
    EACH_VALUE(i) {
        second[PADDED(4 * i)] = values[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (u32 part = 0; part < 2; part++) {
        LOCAL Complex *third = shared + (PADDED(4 * thread) + PADDED(512 * part));
        load_factors(factors, 2, twiddles + (THIRD_TWIDDLES + ROTATION_THREADS * part + thread),
                     256);
        Complex rows[2][4], columns[2][4];
        UNROLLED for (u32 i = 0; i < 8; i++) {
            rows[i / 4][i % 4] = third[i / 4 * POLYNOMIAL_PITCH + i % 4];
        }
        forward_pass(rows[0], 2, factors);
        forward_pass(rows[1], 2, factors);
        UNROLLED for (u32 i = 0; i < 8; i++) {
            GLOBAL const Complex *entry =
                key + thread + (u64)ROTATION_THREADS * (16 * part + 4 * (i / 2) + i % 2);
            columns[i % 2][i / 2] =
                complex_mad(complex_mul(rows[0][i / 2], entry[0]), rows[1][i / 2],
                            entry[ROTATION_THREADS + ROTATION_THREADS]);
        }
        inverse_pass(columns[0], 2, factors);
        inverse_pass(columns[1], 2, factors);
        UNROLLED for (u32 i = 0; i < 8; i++) {
            third[i / 4 * POLYNOMIAL_PITCH + i % 4] = columns[i / 4][i % 4];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_VALUE(i) {
        values[i] = second[PADDED(4 * i)];
    }
    load_factors(factors, 8, twiddles + SECOND_TWIDDLES + offset / 4, 16);
    inverse_pass(values, 4, factors);
    EXCHANGE(second, 4, first, 64)
    inverse_pass(values, 4, first_factors);
}

// The address of a pair in local memory. It takes half of the Complex at its position. Which half
// alternates every 8 positions, to avoid bank conflicts.
FUNCTION LOCAL double *pair_address(LOCAL Complex *shared, u32 position) {
    return (LOCAL double *)(shared + (get_local_id(0) / 64 * POLYNOMIAL_PITCH + PADDED(position))) +
           position / 8 % 2;
}

// The gadget digits of (X^degree - 1) times the accumulator, which is the input of a CMux.
FUNCTION void rotated_digits(Complex *values, const CoefficientPair *accumulator, u32 degree,
                             LOCAL Complex *shared) {
    u32 offset = get_local_id(0) % 64;
    EACH_VALUE(i) {
        pair_address(shared, offset)[(u64)2 * PADDED(64 * i)] =
            as_double(pair_bits(accumulator[i]));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_VALUE(i) {
        u32 from = offset - degree + 64 * i;
        u64 bits = as_ulong(
            pair_address(shared, (offset - degree) % 64)[(u64)2 * PADDED(64) * (from / 64 % 16)]);
        values[i] = difference_digits(bits, from, accumulator[i]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// The ciphertext's body after the modulus switch. With classic parameters the switch is centred, to
// lower its noise: half of the mask's total rounding error is added to the body, and half of the
// rounding unit is subtracted.
FUNCTION u32 body_degree(GLOBAL const u32 *switched, LOCAL Complex *shared) {
#if MULTI_BIT
    return switch_modulus(switched[LWE_DIMENSION]);
#else
    double rounding = 0;
    for (u32 word = get_local_id(0); word < LWE_DIMENSION; word += ROTATION_THREADS) {
        rounding += (i32)((switch_modulus(switched[word]) << 20) - switched[word]);
    }
    shared[get_local_id(0)].re = rounding;
    barrier(CLK_LOCAL_MEM_FENCE);
    rounding = 0;
    ROLLED for (u32 other = 0; other < ROTATION_THREADS; other++) {
        rounding += shared[other].re;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return switch_modulus(switched[LWE_DIMENSION] + (u32)(i32)(rounding / 2) - (1U << 19));
#endif
}

// A coefficient of the test polynomial. Each of the table's 16 entries covers the 128 degrees
// around its own. The polynomial is negacyclic, so its sign changes after POLYNOMIAL_SIZE degrees.
FUNCTION u32 test_polynomial(GLOBAL const Lookup *lookup, u32 degree) {
    u32 entry = lookup->table[(degree + 64) / 128 % 16];
    return (degree + 64) / POLYNOMIAL_SIZE % 2 ? 0 - entry : entry;
}

// The accumulator starts with a mask of 0, and the rotated test polynomial as its body.
FUNCTION CoefficientPair initial_pair(GLOBAL const Lookup *lookup, u32 degree, bool is_body,
                                      u32 position) {
    CoefficientPair pair = {0, 0};
    if (is_body) {
        pair.low = test_polynomial(lookup, degree + position);
        pair.high = test_polynomial(lookup, degree + position + POINTS);
    }
    return pair;
}

// Sample extraction of the constant coefficient. Its mask is the accumulator's, reversed and
// negated.
FUNCTION void extract_sample(GLOBAL u32 *result, GLOBAL const Lookup *lookup, bool is_body,
                             u32 position, CoefficientPair pair) {
    if (!is_body) {
        result[(POLYNOMIAL_SIZE - position) % POLYNOMIAL_SIZE] =
            position == 0 ? pair.low : 0 - pair.low;
        result[POINTS - position] = 0 - pair.high;
    } else if (position == 0) {
        result[POLYNOMIAL_SIZE] = pair.low + lookup->table_offset;
    }
}

// Does `steps` steps of the rotation, from `first_step` on. Between launches the accumulators are
// kept in `saved`. With MULTI_BIT each job has keys of its own, from tfhe_bundle.
KERNEL void tfhe_blind_rotate(GLOBAL const u32 *switched, GLOBAL const Complex *keys,
                              GLOBAL const Complex *twiddles, u64 first_step, u64 steps,
                              GLOBAL CoefficientPair *saved, GLOBAL u32 *pool, u64 items,
                              GLOBAL const Lookup *lookups, u64 first_job, u64 input_slots) {
    LOCAL_ARRAY Complex shared[2 * POLYNOMIAL_PITCH], local_twiddles[SINES];
    u64 job = get_group_id(0);
    u32 thread = get_local_id(0), offset = thread % 64;
    GLOBAL const Lookup *lookup = lookups + (first_job + job) / items;
    switched += job * 4 * SWITCHED_VECTORS;
    saved += job * 2 * POINTS + thread;
    keys += (MULTI_BIT ? job * steps : first_step) * GGSW_SIZE;

    // In the cache, the keys would displace the twiddle factors.
    for (u32 index = thread; index < SINES; index += ROTATION_THREADS) {
        local_twiddles[index] = twiddles[index];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    CoefficientPair accumulator[16];
    u32 degree = body_degree(switched, shared);
    EACH_VALUE(i) {
        accumulator[i] = first_step > 0
                             ? saved[(u64)ROTATION_THREADS * i]
                             : initial_pair(lookup, degree, thread >= 64, offset + 64 * i);
    }
    ROLLED for (u32 step = 0; step < (u32)steps; step++, keys += GGSW_SIZE) {
        Complex values[16];
#if MULTI_BIT
#if USE_PTX
        UNROLLED for (u64 line = 0; line < 4; line++) {
            asm volatile(
                "prefetch.global.L2 [%0];" ::"l"(keys + 8 * (ROTATION_THREADS * line + thread)));
        }
#endif
        EACH_VALUE(i) {
            values[i] = pair_digits(accumulator[i]);
        }
#else
        rotated_digits(values, accumulator, switch_modulus(switched[first_step + step]), shared);
#endif
        external_product(values, shared, keys, local_twiddles);
        EACH_VALUE(i) {
            accumulator[i] = next_pair(accumulator[i], values[i]);
        }
    }

    GLOBAL u32 *result = pool + (input_slots * items + first_job + job) * BLOCK_WORDS;
    EACH_VALUE(i) {
        if (first_step + steps < STEPS) {
            saved[(u64)ROTATION_THREADS * i] = accumulator[i];
        } else {
            extract_sample(result, lookup, thread >= 64, offset + 64 * i, accumulator[i]);
        }
    }
}

#endif
