// A vote among the 32 work-items of a warp, which must all take part.
#ifndef PTX_CURVE_WARP_VOTE_H
#define PTX_CURVE_WARP_VOTE_H

FUNCTION bool any_in_warp(bool condition) {
    u32 any;
    asm volatile("{ .reg .pred own; setp.ne.u32 own, %1, 0; vote.sync.ballot.b32 %0, own, -1; }"
                 : "=r"(any)
                 : "r"((u32)condition));
    return any != 0;
}

#endif
