// BLAKE3 (O'Connor, Aumasson, Neves and Wilcox-O'Hearn, 2020) of a row's elements as little-endian
// bytes, after ZERO_PREFIX elements of zeros. The table is its initialisation vector.
#ifndef HASH_BLAKE3_H
#define HASH_BLAKE3_H

#if LANES == 1
typedef u32 lanes32;
#define to_lanes32(value) ((u32)(value))
#define from_lanes32(value) ((u64)(value))
#else
typedef JOIN(uint, LANES) lanes32;
#define to_lanes32 JOIN(convert_uint, LANES)
#define from_lanes32 JOIN(convert_ulong, LANES)
#endif

#define ELEMENT_WORDS (8 / DIGEST_ELEMENTS)
#define BLOCK_ELEMENTS (16 / ELEMENT_WORDS)
#define CHUNK_ELEMENTS (16 * BLOCK_ELEMENTS)
#define EACH_WORD(i) UNROLLED for (u32 i = 0; i < 8; i++)

// A row has at most 2^20 elements, and so fewer than 2^14 chunks.
#define MAX_DEPTH 14

enum { CHUNK_START = 1, CHUNK_END = 2, PARENT = 4, ROOT = 8 };

FUNCTION lanes32 rotate_right(lanes32 word, u32 bits) {
    return word >> bits | word << (32 - bits);
}

// The function G, on a column of the 4x4 state, or with a `slope` of 1 on a diagonal.
FUNCTION void quarter_round(lanes32 *state, u32 column, u32 slope, const lanes32 *message) {
    u32 a = column, b = 4 + (column + slope) % 4;
    u32 c = 8 + (column + 2 * slope) % 4, d = 12 + (column + 3 * slope) % 4;
    UNROLLED for (u32 step = 0; step < 2; step++) {
        state[a] += state[b] + message[step];
        state[d] = rotate_right(state[d] ^ state[a], step == 0 ? 16 : 8);
        state[c] += state[d];
        state[b] = rotate_right(state[b] ^ state[c], step == 0 ? 12 : 7);
    }
}

// Replaces the chaining value, and leaves the message permuted.
FUNCTION void compress(lanes32 *chaining, lanes32 *message, u32 counter, u32 bytes, u32 flags,
                       TABLE u64 *iv) {
    const u32 order[16] = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
    const u32 parameters[4] = {counter, 0, bytes, flags};
    lanes32 state[16];
    EACH_WORD(i) {
        state[i] = chaining[i];
        state[8 + i] = (lanes32)(i < 4 ? (u32)iv[i] : parameters[i % 4]);
    }
    UNROLLED for (u32 round = 0; round < 7; round++) {
        EACH_WORD(i) {
            quarter_round(state, i % 4, i / 4, message + 2 * i);
        }
        lanes32 permuted[16];
        UNROLLED for (u32 i = 0; i < 16; i++) {
            permuted[i] = message[order[i]];
        }
        UNROLLED for (u32 i = 0; i < 16; i++) {
            message[i] = permuted[i];
        }
    }
    EACH_WORD(i) {
        chaining[i] = state[i] ^ state[8 + i];
    }
}

// The block that starts at this element of the message.
FUNCTION void load_block(lanes32 *message, StateSlice slice, Rows rows, u32 start) {
    UNROLLED for (u32 i = 0; i < BLOCK_ELEMENTS; i++) {
        u32 index = start + i - ZERO_PREFIX; // wraps within the prefix
        lanes64 value = index < rows.length ? load_element(slice, rows, index) : fe_small(0);
        UNROLLED for (u32 word = 0; word < ELEMENT_WORDS; word++) {
            message[i * ELEMENT_WORDS + word] = to_lanes32(value >> (32 * word));
        }
    }
}

FUNCTION void hash_rows(StateSlice slice, Rows rows, Digests digests, TABLE u64 *iv) {
    u32 length = ZERO_PREFIX + rows.length, depth = 0;
    // The stack holds the chaining values of the whole subtrees to the left of the chunk.
    lanes32 chaining[8], message[16], stack[MAX_DEPTH][8];
    ROLLED for (u32 chunk = 0;; chunk++) {
        u32 start = chunk * CHUNK_ELEMENTS, end = min(start + CHUNK_ELEMENTS, length);
        EACH_WORD(i) {
            chaining[i] = (lanes32)((u32)iv[i]);
        }
        ROLLED for (u32 block = start; block < end; block += BLOCK_ELEMENTS) {
            u32 flags = block == start ? CHUNK_START : 0, count = min(end - block, BLOCK_ELEMENTS);
            if (block + count == end) {
                flags |= length <= CHUNK_ELEMENTS ? CHUNK_END | ROOT : CHUNK_END;
            }
            load_block(message, slice, rows, block);
            compress(chaining, message, chunk, 4 * ELEMENT_WORDS * count, flags, iv);
        }
        ROLLED for (u32 done = chunk + 1; depth > 0 && (end == length || done % 2 == 0);
                    done /= 2) {
            depth--;
            EACH_WORD(i) {
                message[i] = stack[depth][i];
                message[8 + i] = chaining[i];
                chaining[i] = (lanes32)((u32)iv[i]);
            }
            bool is_root = end == length && depth == 0;
            compress(chaining, message, 0, 64, is_root ? PARENT | ROOT : PARENT, iv);
        }
        if (end == length) {
            break;
        }
        EACH_WORD(i) {
            stack[depth][i] = chaining[i];
        }
        depth++;
    }
    UNROLLED for (u32 i = 0; i < DIGEST_ELEMENTS; i++) {
        lanes64 value = from_lanes32(chaining[i * ELEMENT_WORDS]);
        if (ELEMENT_WORDS == 2) {
            value |= from_lanes32(chaining[(2 * i + 1) % 8]) << 32;
        }
        store_element(slice, digests, i, (fe)value);
    }
}

#endif
