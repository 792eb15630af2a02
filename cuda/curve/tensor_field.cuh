// Montgomery products whose reduction runs on tensor cores. All work-items of a warp must make each
// product together.
//
// With N = 12 digits, a product T is divided by 2^(32 (N - 1)) in one step: its low N - 1 digits
// are replaced by the sum of byte i times the constant 2^(8 i - 32 (N - 1)) mod p. For the 32
// products of a warp, that is a product of byte matrices. One ordinary row of reduction does the
// rest. So a reduction takes N wide multiplications and not N^2.
#ifndef PTX_CURVE_TENSOR_FIELD_H
#define PTX_CURVE_TENSOR_FIELD_H

#include "cuda/common/mma.cuh"
#include "cuda/curve/local_pieces.cuh"

// A warp exchanges numbers through four rows of local memory, which have a piece for each lane. The
// padding avoids bank conflicts.
#define ROW_PIECES 34
#define ROW_BYTES (16 * ROW_PIECES)
#define EXCHANGE_ROWS 4

// The constant matrix has 4 N columns, and a tile is 8 of them. A lane holds one word of each tile
// for each piece of T. These words are its fragments.
#define TILES (FE_DIGITS / 2)
#define FRAGMENT_ROWS ((TILES * PIECES + 3) / 4)

typedef struct {
    Words4 rows[MAX_WARPS][EXCHANGE_ROWS][ROW_PIECES], fragments[FRAGMENT_ROWS * 32];
} TensorMemory;

// The left operand of mma_m16n8k32: two pieces of each of 16 lanes.
FUNCTION void load_wide_operand(u32 *words, u32 address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address));
}

// That of mma_m16n8k16: one piece of each.
FUNCTION void load_narrow_operand(u32 *words, u32 address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(words[0]), "=r"(words[1])
                 : "r"(address));
}

// `own` is the lane's piece of the first row, `operand` the piece that it names to ldmatrix, and
// `result` where its first result goes. The whole work-group must call this.
FUNCTION Workspace make_workspace(LOCAL TensorMemory *memory, GLOBAL const Words4 *fragments) {
    u32 lane = get_local_id(0) % 32, start = local_address(memory->rows[get_local_id(0) / 32]);
    Workspace workspace = {start + 16 * lane, start + lane / 16 * ROW_BYTES + lane % 16 * 16,
                           start + lane % 4 * ROW_BYTES + lane / 4 * 16,
                           local_address(memory->fragments + lane)};
    ROLLED for (u32 i = get_local_id(0); i < FRAGMENT_ROWS * 32; i += get_local_size(0)) {
        Words4 piece = fragments[i];
        store_piece(local_address(memory->fragments + i), piece.words);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return workspace;
}

// After the matrix product, a lane holds a quarter of a number: N neighbouring columns of weight
// 2^8, two in each tile, and each below 2^22. It stores them as PIECES digits and a carry.
FUNCTION void store_quarter(u32 address, u32 columns[TILES][4], u32 first) {
    u32 digits[4] = {0}, upper[PIECES + 1] = {0};
    UNROLLED for (u32 i = 0; i < PIECES; i++) {
        digits[i] = columns[2 * i][first] + (columns[2 * i][first + 1] << 8);
        upper[i] = columns[2 * i + 1][first] + (columns[2 * i + 1][first + 1] << 8);
    }
    UNROLLED for (u32 i = 0; i <= PIECES; i++) {
        add_with_carry(digits + i, byte_permute(i > 0 ? upper[i - 1] : 0, upper[i], 0x5432),
                       i == 0);
    }
    store_piece(address, digits);
}

// T / R modulo p. It is below 2p for T up to 8 p^2.
FUNCTION fe tensor_reduce(const u32 *product, Workspace workspace) {
    u32 bytes[2][2 * PIECES], fragments[4 * FRAGMENT_ROWS];
    UNROLLED for (u32 i = 0; i < PIECES; i++) {
        store_piece(workspace.own + i * ROW_BYTES, product + 4 * i);
    }
    UNROLLED for (u32 row = 0; row < FRAGMENT_ROWS; row++) {
        load_piece(fragments + 4 * row, workspace.fragments + row * 32 * 16);
    }
    warp_barrier();
    // A matrix has 16 rows, so it takes the numbers of one half of the warp.
    UNROLLED for (u32 side = 0; side < 2; side++) {
        load_wide_operand(bytes[side], workspace.operand + 16 * 16 * side);
        load_narrow_operand(bytes[side] + 4, workspace.operand + 16 * 16 * side + 2 * ROW_BYTES);
    }
    warp_barrier();
    UNROLLED for (u32 side = 0; side < 2; side++) {
        u32 columns[TILES][4] = {{0}}, *a = bytes[side];
        UNROLLED for (u32 tile = 0; tile < TILES; tile++) {
            mma_m16n8k32(columns[tile], a[0], a[1], a[2], a[3], fragments[2 * tile],
                         fragments[2 * tile + 1]);
        }
        UNROLLED for (u32 tile = 0; tile < TILES; tile++) {
            mma_m16n8k16(columns[tile], a[4], a[5], fragments[2 * TILES + tile]);
        }
        store_quarter(workspace.result + 16 * (16 * side), columns, 0);
        store_quarter(workspace.result + 16 * (16 * side + 8), columns, 2);
    }
    warp_barrier();
    // reduce_row works on two sums. `odd` is the product's high digits plus the quarters, and
    // `even` has the lowest of those digits and the quarters' carries.
    u32 even[FE_DIGITS + 1] = {0}, odd[FE_DIGITS + 1], quarters[4][4];
    UNROLLED for (u32 i = 0; i < 4; i++) {
        load_piece(quarters[i], workspace.own + i * ROW_BYTES);
        even[(i + 1) * PIECES] = quarters[i][PIECES];
    }
    UNROLLED for (u32 i = 0; i <= FE_DIGITS; i++) {
        odd[i] = product[FE_DIGITS - 1 + i];
        add_with_carry(odd + i, i < FE_DIGITS ? quarters[i / PIECES][i % PIECES] : 0, i == 0);
    }
    even[0] = odd[0];
    reduce_row(even, odd);
    fe sums[2];
    EACH_FE_DIGIT(i) {
        sums[0].digits[i] = even[i + 1];
        sums[1].digits[i] = odd[i + 1];
    }
    return digits_add(sums[0], sums[1]);
}

// Takes the arguments of montgomery_cios, but makes the whole product before it reduces it.
FUNCTION fe tensor_montgomery(fe a, fe b, bool squares, fe c, fe d, bool adds,
                              Workspace workspace) {
    u32 sums[2][2 * FE_DIGITS] = {{0}, {0}};
    if (!squares && !adds) {
        karatsuba_multiply(sums[0], a, b);
        return tensor_reduce(sums[0], workspace);
    }
    EACH_FE_DIGIT(row) {
        add_product_row(sums[row % 2] + row, sums[1 - row % 2] + row, a, b, squares, c, d, adds,
                        row, true);
    }
    UNROLLED for (u32 i = 1; i < 2 * FE_DIGITS; i++) {
        add_with_carry(sums[0] + i, sums[1][i], i == 1);
    }
    return tensor_reduce(sums[0], workspace);
}

#endif
