// Copies from global to local memory that run while the work-item goes on (cp.async), from compute
// capability 8.0 on. Unlike loads they hold no registers, and a call does not wait for them.
#ifndef PTX_CURVE_ASYNC_COPY_H
#define PTX_CURVE_ASYNC_COPY_H

#include "cuda/curve/local_pieces.cuh"

// Scattered pieces go through the L1 cache, which then fetches each sector of 32 bytes only once.
FUNCTION void start_piece_copy(u32 address, GLOBAL const Words4 *source, bool is_scattered) {
    if (is_scattered) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(address), "l"(source)
                     : "memory");
    } else {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(source)
                     : "memory");
    }
}

FUNCTION void start_two_word_copy(u32 address, GLOBAL const void *source) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(address), "l"(source) : "memory");
}

FUNCTION void wait_for_copies(void) {
    asm volatile("cp.async.wait_all;" ::: "memory");
}

#endif
