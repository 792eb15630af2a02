// Goldilocks butterflies with lazy reduction, for CUDA and NVIDIA's OpenCL. A value is a signed
// integer of three words, so a sum is one carry chain, and only a transform's results are reduced.
// cl/ntt/butterfly.cl specifies the interface. With w = 2^32: w^2 = w - 1 and w^3 = -1.
#ifndef PTX_NTT_GOLDILOCKS_H
#define PTX_NTT_GOLDILOCKS_H

// A value that is not reduced modulo p. Its absolute value is below 2^bits. Once the transform is
// unrolled, `bits` is a compile-time constant.
typedef struct {
    u32 words[3], bits;
} Unreduced;

// A term of this many bits leaves room for the sums of all later stages.
#define MAX_TERM_BITS 90

#define CARRY_CHAIN(result, a, b, first, next)                                                     \
    asm(first ".cc.u32 %0, %3, %6;" next ".cc.u32 %1, %4, %7;" next ".u32 %2, %5, %8;"             \
        : "=&r"((result).words[0]), "=&r"((result).words[1]), "=r"((result).words[2])              \
        : "r"((a).words[0]), "r"((a).words[1]), "r"((a).words[2]), "r"((b).words[0]),              \
          "r"((b).words[1]), "r"((b).words[2]))

// gl_fold needs a positive top word. A transform's first input is added to all its results, and is
// never shifted. So adding 2^30 * p + 2^64 to that input gives every result a top word that gl_fold
// accepts. `bits` does not count this offset.
FUNCTION Unreduced to_unreduced(fe a, bool is_first_input) {
    Unreduced value = {{(u32)a, (u32)(a >> 32), 0}, 64}, sum = value;
    Unreduced offset = {{1U << 30, 3U << 30, 1U << 30}, 0};
    CARRY_CHAIN(sum, value, offset, "add", "addc");
    return is_first_input ? sum : value;
}

FUNCTION fe from_unreduced(Unreduced a) {
    return gl_fold((u64)a.words[1] << 32 | a.words[0], a.words[2]);
}

// a * 2^shift, for a constant shift below 96. From 32 on it returns the negative, which is cheaper.
FUNCTION Unreduced shift_unreduced(Unreduced a, u32 shift) {
    u32 bits = shift % 32;
    if (shift == 0) {
        return a;
    }
    Unreduced shifted = {{a.words[0] << bits, a.words[1] << bits | a.words[0] >> (32 - bits),
                          a.words[2] << bits | a.words[1] >> (32 - bits)},
                         a.bits + bits};
    if (shift < 32 && shifted.bits <= MAX_TERM_BITS) {
        return shifted;
    }
    bool has_four_words = shifted.bits > 95;
    i64 y0 = shifted.words[0], y1 = shifted.words[1];
    i64 y2 = has_four_words ? (i64)shifted.words[2] : (i64)(i32)shifted.words[2];
    i64 y3 = has_four_words ? (i32)a.words[2] >> (32 - bits) : 0;
    i64 low = shift < 32 ? y0 - y2 - y3 : shift < 64 ? y1 + y2 : y0 + y1 - y3;
    i64 high = shift < 32 ? y1 + y2 : shift < 64 ? y3 - y0 - y1 : y2 + y3 - y0;
    high += low >> 32;
    Unreduced term = {{(u32)low, (u32)high, (u32)(high >> 32)}, has_four_words ? 66U : 65U};
    return term;
}

FUNCTION void butterfly(Unreduced *a, Unreduced *b, u32 power, GLOBAL const stored_fe *roots) {
    u32 shift = ROOT_SHIFT * (64 / RADIX) * power % 192;
    Unreduced term = shift_unreduced(*b, shift % 96), sum, difference;
    CARRY_CHAIN(sum, *a, term, "add", "addc");
    CARRY_CHAIN(difference, *a, term, "sub", "subc");
    sum.bits = difference.bits = (a->bits > term.bits ? a->bits : term.bits) + 1;
    *a = gl_shift_is_negative(shift) ? difference : sum;
    *b = gl_shift_is_negative(shift) ? sum : difference;
}

#endif
