// Numbers as arrays of 32-bit digits, least significant first, in one work-item.
// Unless a comment says otherwise, a result may be one of the operands.
#ifndef FIXNUM_NUMBER_H
#define FIXNUM_NUMBER_H

#include "cl/dialect.cl"

// Short numbers stay in registers if their loops are unrolled. Long ones would take the compiler
// many seconds. Intel's compiler for processors, which has this extension, crashes on an inverse
// whose loops are partly unrolled (2026.2).
#if UNROLL_DIGITS
#define EACH_DIGIT(i, size) UNROLLED for (u32 i = 0; i < (size); i++)
#elif MAX_DIGITS > 16 && !defined(cl_intel_vec_len_hint)
#define EACH_DIGIT(i, size) _Pragma("unroll 4") for (u32 i = 0; i < (size); i++)
#else
#define EACH_DIGIT(i, size) for (u32 i = 0; i < (size); i++)
#endif

// Copies, cutting the number short or padding it with zeros.
FUNCTION void number_resize(u32 *out, u32 out_size, const u32 *a, u32 size) {
    EACH_DIGIT(i, out_size) {
        out[i] = i < size ? a[i] : 0;
    }
}

FUNCTION void number_set(u32 *out, u32 size, u32 digit) {
    EACH_DIGIT(i, size) {
        out[i] = i == 0 ? digit : 0;
    }
}

FUNCTION bool number_equals(const u32 *a, u32 size, u32 digit) {
    u32 difference = 0;
    EACH_DIGIT(i, size) {
        difference |= i == 0 ? a[i] ^ digit : a[i];
    }
    return difference == 0;
}

// out = a + (b if `mask` is all ones, or 0 if it is 0); returns the carry.
FUNCTION u32 number_add_masked(u32 *out, const u32 *a, const u32 *b, u32 mask, u32 size) {
    u64 sum = 0;
    EACH_DIGIT(i, size) {
        sum = (sum >> 32) + a[i] + (b[i] & mask);
        out[i] = (u32)sum;
    }
    return (u32)(sum >> 32);
}

FUNCTION u32 number_add(u32 *out, const u32 *a, const u32 *b, u32 size) {
    return number_add_masked(out, a, b, ~0U, size);
}

// Adds a digit of either sign, modulo the number's range.
FUNCTION void number_add_small(u32 *a, u32 size, i32 small) {
    i64 carry = small;
    EACH_DIGIT(i, size) {
        carry += a[i];
        a[i] = (u32)carry;
        carry >>= 32;
    }
}

// Returns the borrow.
FUNCTION u32 number_sub(u32 *out, const u32 *a, const u32 *b, u32 size) {
    u64 sum = 1UL << 32;
    EACH_DIGIT(i, size) {
        sum = (sum >> 32) + a[i] + ~b[i];
        out[i] = (u32)sum;
    }
    return 1 - (u32)(sum >> 32);
}

// out = -a if `mask` is all ones, or a if it is 0.
FUNCTION void number_negate_masked(u32 *out, const u32 *a, u32 mask, u32 size) {
    EACH_DIGIT(i, size) {
        out[i] = a[i] ^ mask;
    }
    number_add_small(out, size, (i32)(mask & 1));
}

FUNCTION void number_negate(u32 *out, const u32 *a, u32 size) {
    number_negate_masked(out, a, ~0U, size);
}

FUNCTION bool number_is_below(const u32 *a, const u32 *b, u32 size) {
    bool below = false;
    EACH_DIGIT(i, size) {
        below = a[i] == b[i] ? below : a[i] < b[i];
    }
    return below;
}

FUNCTION u32 number_bit_length(const u32 *a, u32 size) {
    u32 length = 0;
    EACH_DIGIT(i, size) {
        length = a[i] ? 32 * i + 32 - clz(a[i]) : length;
    }
    return length;
}

// Returns 32 * size for zero.
FUNCTION u32 number_trailing_zeros(const u32 *a, u32 size) {
    u32 count = 32 * size;
    EACH_DIGIT(i, size) {
        count = a[i] ? min(count, 32 * i + 31 - clz(a[i] & (0 - a[i]))) : count;
    }
    return count;
}

// The 32 bits from `position` up. Bits outside the number are 0, on either side.
FUNCTION u32 number_bits(const u32 *a, u32 size, i32 position) {
    u32 index = (u32)(position >> 5);
    u64 low = index < size ? a[index] : 0, high = index + 1 < size ? a[index + 1] : 0;
    return (u32)((high << 32 | low) >> (position & 31));
}

// out = a * 2^shift, rounded down and cut to its size. It must not be `a`.
FUNCTION void number_shift(u32 *out, u32 out_size, const u32 *a, u32 size, i32 shift) {
    EACH_DIGIT(i, out_size) {
        out[i] = number_bits(a, size, (i32)(32 * i) - shift);
    }
}

// sum += a * digit; returns the digit that is carried out.
FUNCTION u32 number_add_multiple(u32 *sum, const u32 *a, u32 digit, u32 size) {
    u64 step = 0;
    EACH_DIGIT(i, size) {
        step = (u64)a[i] * digit + sum[i] + (step >> 32);
        sum[i] = (u32)step;
    }
    return (u32)(step >> 32);
}

// A processor multiplies 64-bit words as fast as 32-bit ones, so it takes digits in pairs.
#if USE_INT128
FUNCTION u64 pair_at(const u32 *a) {
    return (u64)a[1] << 32 | a[0];
}

// sum += a * pair, or sum -= a * pair with `subtracts`. `size` is even. Returns the carry or
// borrow.
FUNCTION u64 add_pair_multiple(u32 *sum, const u32 *a, u64 pair, u32 size, bool subtracts) {
    u64 carry = 0, flip = subtracts ? ~0UL : 0;
    for (u32 i = 0; i < size; i += 2) {
        unsigned __int128 step =
            (unsigned __int128)pair_at(a + i) * pair + (pair_at(sum + i) ^ flip) + carry;
        sum[i] = (u32)(step ^ flip);
        sum[i + 1] = (u32)(((u64)step ^ flip) >> 32);
        carry = (u64)(step >> 64);
    }
    return carry;
}
#endif

// Schoolbook multiplication. Gives the low `out_size` digits of a * b, where `out_size` is from
// `size` to 2 * size. `out` must not be an operand.
FUNCTION void number_multiply(u32 *out, u32 out_size, const u32 *a, const u32 *b, u32 size) {
    number_set(out, out_size, 0);
#if USE_INT128
    for (u32 row = 0; row < size; row += 2) {
        u64 carry =
            add_pair_multiple(out + row, a, pair_at(b + row), min(size, out_size - row), false);
        if (row + size < out_size) {
            out[row + size] = (u32)carry;
            out[row + size + 1] = (u32)(carry >> 32);
        }
    }
#else
    EACH_DIGIT(row, size) {
        u32 carry = number_add_multiple(out + row, a, b[row], min(size, out_size - row));
        if (row + size < out_size) {
            out[row + size] = carry;
        }
    }
#endif
}

// As number_multiply, with each product of two different digits made once and doubled.
FUNCTION void number_square(u32 *out, u32 out_size, const u32 *a, u32 size) {
#if USE_INT128
    number_multiply(out, out_size, a, a, size);
#else
    number_set(out, out_size, 0);
    EACH_DIGIT(row, min(size, out_size / 2)) {
        u32 length = min(size - row - 1, out_size - 2 * row - 1);
        u32 carry = number_add_multiple(out + 2 * row + 1, a + row + 1, a[row], length);
        if (row + size < out_size) {
            out[row + size] = carry;
        }
    }
    u64 sum = 0;
    EACH_DIGIT(i, out_size) {
        u64 diagonal = (u64)a[i / 2] * a[i / 2];
        sum = (sum >> 32) + 2 * (u64)out[i] + (u32)(diagonal >> (i % 2 * 32));
        out[i] = (u32)sum;
    }
#endif
}

// 1 / odd modulo 2^64, by Newton's iteration. The first guess is right in 5 bits, and each step
// doubles that.
FUNCTION u64 inverse_of_word(u64 odd) {
    u64 inverse = (3 * odd) ^ 2;
    UNROLLED for (u32 step = 0; step < 4; step++) {
        inverse *= 2 - odd * inverse;
    }
    return inverse;
}

#endif
