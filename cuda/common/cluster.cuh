// Messages between the work-groups of a cluster, from compute capability 9.0 on. A store to another
// group's local memory counts its bytes on a transaction barrier there. That is much quicker than a
// barrier of the whole cluster, which also waits for global memory.
#ifndef PTX_COMMON_CLUSTER_H
#define PTX_COMMON_CLUSTER_H

#include "cuda/dialect.cuh"

FUNCTION u32 cluster_rank() {
    u32 rank;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    return rank;
}

FUNCTION void cluster_barrier() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

FUNCTION u32 local_address(const void *own) {
    return (u32)__cvta_generic_to_shared(own);
}

// The same place in the local memory of group `rank`.
FUNCTION u32 remote_address(const void *own, u32 rank) {
    u32 address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;"
        : "=r"(address)
        : "r"(local_address(own)), "r"(rank));
    return address;
}

// A cluster_barrier must follow, before any group sends.
FUNCTION void init_transaction_barrier(u64 *arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;"
                 "fence.mbarrier_init.release.cluster;" ::"r"(local_address(arrivals))
                 : "memory");
}

#define STORE_ASYNC "st.async.shared::cluster.mbarrier::complete_tx::bytes"

FUNCTION void send_word(void *place, u64 *arrivals, u32 rank, u64 word) {
    asm volatile(STORE_ASYNC ".b64 [%0], %1, [%2];" ::"r"(remote_address(place, rank)), "l"(word),
                 "r"(remote_address(arrivals, rank))
                 : "memory");
}

FUNCTION void send_two_words(void *place, u64 *arrivals, u32 rank, u64 first, u64 second) {
    asm volatile(STORE_ASYNC ".v2.b64 [%0], {%1, %2}, [%3];" ::"r"(remote_address(place, rank)),
                 "l"(first), "l"(second), "r"(remote_address(arrivals, rank))
                 : "memory");
}

// Waits until `bytes` bytes have arrived. `phase` is the number of times that the barrier has been
// used before. Exactly one of the waiting work-items must set `is_first`.
FUNCTION void await_bytes(u64 *arrivals, u32 bytes, bool is_first, u32 phase) {
    if (is_first) {
        asm volatile(
            "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(local_address(arrivals)),
            "r"(bytes)
            : "memory");
    }
    asm volatile("{ .reg .pred done; wait:"
                 "mbarrier.try_wait.parity.acquire.cluster.shared.b64 done, [%0], %1;"
                 "@!done bra wait; }" ::"r"(local_address(arrivals)),
                 "r"(phase % 2)
                 : "memory");
}

#endif
