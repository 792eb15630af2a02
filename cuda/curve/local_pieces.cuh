// Pieces of 16 bytes in local memory, by their addresses in PTX.
#ifndef PTX_CURVE_LOCAL_PIECES_H
#define PTX_CURVE_LOCAL_PIECES_H

FUNCTION u32 local_address(LOCAL const void *pointer) {
#ifdef __OPENCL_VERSION__
    return (u32)(size_t)pointer;
#else
    return (u32)__cvta_generic_to_shared(pointer);
#endif
}

FUNCTION void store_piece(u32 address, const u32 *words) {
    asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(words[0]),
                 "r"(words[1]), "r"(words[2]), "r"(words[3]));
}

FUNCTION void load_piece(u32 *words, u32 address) {
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address));
}

#endif
