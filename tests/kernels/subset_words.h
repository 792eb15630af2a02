#pragma once

inline static ulong mix64(ulong word) {
    word = (word + 0x9e3779b97f4a7c15UL) * 0xbf58476d1ce4e5b9UL;
    return word ^ word >> 31;
}
