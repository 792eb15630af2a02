// Montgomery products on tensor cores, a number to a warp; cl/fixnum/montgomery.cl has the
// contract. Values stay below R. Member m holds the 32-bit limbs m, m + 32, ...; LIMBS is even.
//
// A product of numbers in bytes is a product of matrices:
//   column[16 * row + f] = sum over k of y[16 * row + k] * x[f - k],  for f from 0 to 15.
// The left matrix is `y` at offsets of whole words. The right one is `x`, reversed and shifted by
// single bytes. A tile of 256 columns takes two matrix products, for f mod 4 in {0, 1} and in
// {2, 3}, which leaves each member with the four columns of each of its limbs.
#ifndef PTX_MONTGOMERY_TENSOR_H
#define PTX_MONTGOMERY_TENSOR_H

#include "cuda/ptx/tensor.cuh"

typedef u32 limb;

#define limb_of(word) ((limb)(word))
#define word_of(value) (value)
#define limb_index(team, i) ((team).member + 32 * (i))

// The tiles in half of a product.
#define TILES (LIMBS / 2)

typedef struct {
    u32 sums[2][4];
} Tile;

// k runs in blocks of 16 bytes. Block (phase, i) starts at word 4 * phase - 32 * i, for i from 1
// to LIMBS; block (0, 0) comes on top.
#define PHASES 8

// Short moduli keep their matrices in registers.
#define HOLDS_MATRICES (LIMBS == 2)
#if LIMBS <= 4
#define EACH_PHASE UNROLLED for (u32 phase = 0; phase < PHASES; phase++)
#else
#define EACH_PHASE ROLLED for (u32 phase = 0; phase < PHASES; phase++)
#endif

// A member's share of one block of the right matrix, for each of a tile's two products.
typedef struct {
    u32 bytes[2];
} Block;

typedef struct {
    LOCAL const u32 *words;
    Block held[PHASES][LIMBS + 1];
} Matrix;

// In local memory each number has 32 words of zeros on either side.
#define NUMBER_SPACE (32 * LIMBS + 32)
#define WARP_SPACE (4 * NUMBER_SPACE + 32)

typedef struct {
    limb limbs[LIMBS];
    limb inverse[LIMBS]; // -1 / modulus, modulo R
    Matrix matrix, inverse_matrix;
    u32 top_columns[LIMBS][3]; // what multiplies a limb in the top three columns below R
    LOCAL u32 *left, *right;   // room for the factors
} Modulus;

FUNCTION void publish(Team team, LOCAL u32 *words, const limb *limbs) {
    warp_barrier();
    EACH_LIMB(i) {
        words[limb_index(team, i)] = limbs[i];
    }
    warp_barrier();
}

// The four bytes that run down from byte `top` (0 to 3) of a word.
FUNCTION u32 bytes_down_from(LOCAL const u32 *word, u32 top) {
    return pick_bytes(word[-1], word[0], 0x1234 + 0x1111 * top);
}

FUNCTION Block read_block(Team team, LOCAL const u32 *words, u32 phase, u32 i) {
    u32 column = team.member / 4;
    LOCAL const u32 *word = words + column / 2 + 32 * i - team.member % 4 - 4 * phase;
    Block block = {{bytes_down_from(word, column % 2), bytes_down_from(word, column % 2 + 2)}};
    return block;
}

FUNCTION void open_matrix(Team team, Matrix *matrix, LOCAL u32 *words, const limb *limbs) {
    publish(team, words, limbs);
    matrix->words = words;
#if HOLDS_MATRICES
    EACH_PHASE {
        UNROLLED for (u32 i = 0; i <= LIMBS; i++) {
            matrix->held[phase][i] = read_block(team, words, phase, i);
        }
    }
#endif
}

FUNCTION void open_modulus(Team team, Modulus *modulus, LOCAL u32 *space) {
    for (u32 word = team.member; word < WARP_SPACE; word += 32) {
        space[word] = 0;
    }
    modulus->left = space + 32;
    modulus->right = modulus->left + NUMBER_SPACE;
    open_matrix(team, &modulus->matrix, modulus->right + NUMBER_SPACE, modulus->limbs);
    open_matrix(team, &modulus->inverse_matrix, modulus->right + 2 * NUMBER_SPACE,
                modulus->inverse);
    EACH_LIMB(i) {
        LOCAL const u32 *opposite = modulus->matrix.words + 32 * LIMBS - 1 - limb_index(team, i);
        UNROLLED for (u32 column = 0; column < 3; column++) {
            modulus->top_columns[i][column] = bytes_down_from(opposite, column + 1);
        }
    }
}

#define OPEN_MODULUS(team, modulus)                                                                \
    LOCAL_ARRAY u32 warp_spaces[GROUP_SIZE / 32][WARP_SPACE];                                      \
    open_modulus(team, modulus, warp_spaces[get_local_id(0) / 32])

// Adds y * x to the tiles from `start` to `end`. `y` is published at `y_words`. `x` is a matrix,
// or if that is null the number at `x_words`.
FUNCTION void add_product(Team team, Tile *tiles, u32 start, u32 end, const limb *y,
                          LOCAL const u32 *y_words, const Matrix *x, LOCAL const u32 *x_words) {
#define BLOCK(phase, i)                                                                            \
    (HOLDS_MATRICES && x ? x->held[phase][i] : read_block(team, x ? x->words : x_words, phase, i))
    EACH_PHASE {
        // Entry j is word 4 * phase + 32 * (j - 2) of `y`, counted from this member's first.
        u32 shifted[LIMBS + 3];
        UNROLLED for (u32 j = 0; j < LIMBS + 3; j++) {
            bool is_beyond = j == 0 || j == LIMBS + 2;
            shifted[j] = is_beyond ? 0 : (y_words - 64)[team.member + 4 * phase + 32 * j];
        }
        UNROLLED for (u32 pair = 0; pair < TILES; pair++) {
            Block first = BLOCK(phase, 2 * pair + 2), second = BLOCK(phase, 2 * pair + 1);
            UNROLLED for (u32 step = 0; step <= TILES; step++) {
                const u32 *rows = shifted + 2 * step;
                UNROLLED for (u32 side = 0; side < 2; side++) {
                    if (pair + step >= start && pair + step < end) {
                        multiply_tile(tiles[pair + step].sums[side], rows[0], rows[1], rows[1],
                                      rows[2], first.bytes[side], second.bytes[side]);
                    }
                }
            }
        }
    }
    Block last = BLOCK(0, 0);
    UNROLLED for (u32 tile = 0; tile < TILES; tile++) {
        UNROLLED for (u32 side = 0; side < 2; side++) {
            if (start == 0) {
                multiply_half_tile(tiles[tile].sums[side], y[2 * tile], y[2 * tile + 1],
                                   last.bytes[side]);
            }
        }
    }
#undef BLOCK
}

FUNCTION void clear(Tile *tiles, u32 count) {
    UNROLLED for (u32 tile = 0; tile < count; tile++) {
        Tile zeros = {{{0, 0, 0, 0}, {0, 0, 0, 0}}};
        tiles[tile] = zeros;
    }
}

// a += b + carry, where `carry` is 0 or 1 in the whole warp; returns the carry out.
FUNCTION u32 add_limbs(Team team, limb *a, const limb *b, u32 carry) {
    EACH_LIMB(i) {
        u32 sum = a[i] + b[i];
        u64 carries = team_carries(team, sum < b[i], sum == ~0U, carry);
        a[i] = sum + ((u32)carries >> team.member & 1);
        carry = (u32)(carries >> 32);
    }
    return carry;
}

// Sums half a product's columns, each below 2^27, into limbs. The carries in and out are those of
// member 0.
FUNCTION u32 tiles_to_limbs(Team team, limb *out, const Tile *tiles, u32 carry) {
    limb from_below[LIMBS];
    EACH_LIMB(i) {
        const u32 *low = tiles[i / 2].sums[0] + i % 2 * 2, *high = tiles[i / 2].sums[1] + i % 2 * 2;
        u64 value = low[0] + ((u64)low[1] << 8) + ((u64)high[0] << 16) + ((u64)high[1] << 24);
        u32 neighbours = (u32)team_read(team, (u32)(value >> 32), team.member + 31);
        out[i] = (u32)value;
        from_below[i] = team.member == 0 ? carry : neighbours;
        carry = neighbours;
    }
    return carry + add_limbs(team, out, from_below, 0);
}

// Leaves the high half of a * b in tiles; returns the carry out of the low half.
FUNCTION u32 start_product(Team team, Tile *tiles, limb *low, const limb *a, const limb *b,
                           bool squares, const Modulus *modulus) {
    publish(team, modulus->left, a);
    if (!squares) {
        publish(team, modulus->right, b);
    }
    clear(tiles, 2 * TILES);
    add_product(team, tiles, 0, 2 * TILES, a, modulus->left, 0,
                squares ? modulus->left : modulus->right);
    return tiles_to_limbs(team, low, tiles, 0);
}

// low + quotient * modulus is a multiple of R, so its top columns and rounding give its carry.
// The sum is in units of R / 2^12, and short by less than 2^8 of them.
FUNCTION u32 reduction_carry(Team team, const limb *low, const limb *quotient,
                             const Modulus *modulus) {
    u32 columns[3] = {0, 0, 0};
    EACH_LIMB(i) {
        UNROLLED for (u32 column = 0; column < 3; column++) {
            columns[column] =
                add_byte_products(columns[column], quotient[i], modulus->top_columns[i][column]);
        }
    }
    u32 top_of_low = team.member == 31 ? (low[LIMBS - 1] >> 20) + (1 << 11) : 0;
    return warp_sum((columns[2] << 4) + (columns[1] >> 4) + (columns[0] >> 12) + top_of_low) >> 12;
}

FUNCTION void montgomery_product(Team team, limb *a, const limb *b, bool squares,
                                 const Modulus *modulus) {
    Tile tiles[2 * TILES];
    limb low[LIMBS], quotient[LIMBS], correction[LIMBS];
    u32 carry = start_product(team, tiles, low, a, b, squares, modulus);

    publish(team, modulus->left, low);
    clear(tiles, TILES);
    add_product(team, tiles, 0, TILES, low, modulus->left, &modulus->inverse_matrix, 0);
    tiles_to_limbs(team, quotient, tiles, 0);

    publish(team, modulus->left, quotient);
    add_product(team, tiles, TILES, 2 * TILES, quotient, modulus->left, &modulus->matrix, 0);
    carry += reduction_carry(team, low, quotient, modulus);
    u32 passes_r = team_vote(team, tiles_to_limbs(team, a, tiles + TILES, carry)) & 1;

    EACH_LIMB(i) {
        correction[i] = ~modulus->limbs[i] & (0 - passes_r);
    }
    add_limbs(team, a, correction, passes_r);
}

FUNCTION void wide_product(Team team, limb *a, limb *b, const Modulus *modulus) {
    Tile tiles[2 * TILES];
    u32 carry = start_product(team, tiles, b, a, b, false, modulus);
    tiles_to_limbs(team, a, tiles + TILES, carry);
}

#endif
