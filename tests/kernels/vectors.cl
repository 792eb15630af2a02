// Uses vectors, conversions and `half` in every way that also runs on CUDA. Each work-item writes
// one hash for each part, and every result is exact.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef uint4 Block;
typedef Block Row;
#define PAIR long2
#define ONE_TO_FOUR 1, 2, 3, 4
#define FIVE_TO_EIGHT (5, 6, 7, 8)
#define NINE 9
#define MAKE(T, a, b) (T)(a, b)
#define CAST(T, value) (T) value
#define ADD_TO(a, b) a += b

// These fields have the names of components and swizzles.
typedef struct {
    ulong lo, hi;
    uint x, s0, xy, even, seed;
    uint4 inner;
} Fields;

__constant uint4 TABLE[3] = {(uint4)(1, 2, 3, 4), {5, 6, 7, 8}, (uint4)((uint2)(9), 10, 11)};
__constant float2 HALVES = (float2)(0.5f);

ulong mix64(ulong a) {
    a = (a ^ a >> 31) * 0x9e3779b97f4a7c15UL + 1;
    return a ^ a >> 29;
}

// The hash depends on the order of lanes, and on the sign and width of each.
#define NOTE(value) hash = hash * 1000003 + (ulong)(value)
#define NOTE2(value) hash = note2(hash, convert_long2(value))
#define NOTE3(value) hash = note4(hash, (long4)(convert_long3(value), 0))
#define NOTE4(value) hash = note4(hash, convert_long4(value))
#define NOTE8(value) hash = note8(hash, convert_long8(value))
#define NOTE16(value) hash = note16(hash, convert_long16(value))

ulong note2(ulong hash, long2 a) {
    return mix64(hash + a.x) + a.y;
}
ulong note4(ulong hash, long4 a) {
    return note2(note2(hash, a.lo), a.hi);
}
ulong note8(ulong hash, long8 a) {
    return note4(note4(hash, a.lo), a.hi);
}
ulong note16(ulong hash, long16 a) {
    return note8(note8(hash, a.lo), a.hi);
}

ulong literals(ulong hash, uint n) {
    uint2 pair = {n, n + 1};
    Row row = (Row)(pair, 7, n), widened = n, rows[2] = {0}, nested = {pair, pair};
    NOTE4(row + widened + rows[1] + nested);
    NOTE4((uint4)(n));
    NOTE4((uint4)n + (uint4)3 + (uint4)-n + (uint4)(uchar)n + (uint4)(ushort)(n >> 3));
    NOTE4((uint4)(ONE_TO_FOUR) * (uint4)FIVE_TO_EIGHT + (uint4)NINE + (uint4)mix64(n));
    NOTE4(CAST(uint4, (n, 2, 3, 4)) + CAST(Block, n) + MAKE(Row, pair.yx, pair));
    NOTE4((int4)(n < 5000) + (int4)(2.5f, -2.5f, 'a', true));
    NOTE2((PAIR)(n, -1) + MAKE(PAIR, 3, n));
    NOTE2((uint4)(n, 2, 3, 4).wx);
    NOTE3((uint3)(pair, 5));
    NOTE8((uint8)(1, row.zyx, row));
    NOTE16((uint16)((uint8)(row, row.wzyx), TABLE[n % 3], pair, 0, 1));
    NOTE2((float2)0.25f * 8 + HALVES * 4 + ((float2){1, 2}));
    NOTE(sizeof(char3) + 10 * sizeof(ulong16) + sizeof(Fields) * sizeof(row));
    return hash;
}

ulong swizzles(ulong hash, uint16 a, global uint4 *memory) {
    uint4 v = a.s37bF, *p = &v;
    v.xy = v.yx;
    v.zw += a.sAb;
    p->wx = p->lo * 3;
    v.odd ^= 5;
    v.hi.x = a.SC;
    NOTE2(v.even <<= 35);
    NOTE2(v.lo++);
    --v.s31;
    ADD_TO(v.hi, v.lo);
    NOTE4(v);
    a.hi.even.lo = v.xz;
    a.s0123 = a.lo.hi;
    a.odd.s7 = p->s2;
    a.s45 = 7;
    NOTE16(a);
    NOTE4(v.xxyy + (a + 1).even.odd + TABLE[1].wzyx);
    NOTE2(a.s0 & 1 ? v.xy : a.s98);
    NOTE(as_ulong(v.wy) + v.xy.hi);
    uint3 three = v.xyz;
    three.lo = three.zx;
    three.hi.x += 1;
    NOTE3(three);
    *memory = v;
    memory->yz = a.sef;
    memory[0].w++;

    Fields fields = {1, 2, 3, 4, 5, 6, 7, v}, *q = &fields;
    fields.lo += fields.inner.lo.y;
    q->inner.xy = q->inner.even + q->xy;
    NOTE4(fields.inner);
    NOTE(fields.lo + q->hi * fields.x + fields.s0 * q->even + fields.seed);
    return hash;
}

// V is a vector of T, and NOTE_ALL hashes one.
#define INTEGERS(V, T, NOTE_ALL, first, second)                                                    \
    {                                                                                              \
        V a = first, b = second, c = a ^ b >> 3;                                                   \
        T s = (T)hash;                                                                             \
        NOTE_ALL((a + b) * c - s);                                                                 \
        NOTE_ALL(a / (b & (T)63 | (T)1) + a % (T)7);                                               \
        NOTE_ALL((-a | ~b) & (s ^ +c));                                                            \
        NOTE_ALL(a << b ^ a >> c ^ a << 67 ^ b >> 9);                                              \
        NOTE_ALL((a < b) + (a >= c) + (a == a) + (s != b) + (a > s) + (b <= c));                   \
        NOTE_ALL((!(a & (T)1)) + ((a & (T)2) && (b & (T)2)) + ((a & (T)4) || (b & (T)4)));         \
        NOTE_ALL(select(a, b, c) + select(a, b, a < b) + bitselect(a, b, c));                      \
        NOTE_ALL(min(a, b) + max(a, s) + clamp(a, (T)3, (T)100));                                  \
        NOTE_ALL(abs(a) + abs_diff(a >> 1, b >> 1));                                               \
        NOTE_ALL(add_sat(a, b) ^ sub_sat(a, c) ^ hadd(a, b) + rhadd(b, c));                        \
        NOTE_ALL(mul_hi(a, b) + mad_hi(a, b, c) + rotate(a, b) + clz(a) * popcount(b));            \
        NOTE(any(a < b) + 2 * all(a < b) + 4 * all(a == a));                                       \
        c += a, c *= b, c -= s, c <<= b, c |= a, c >>= 2, c &= ~b, c /= (T)3, c %= (T)99;          \
        NOTE_ALL(c++);                                                                             \
        NOTE_ALL(--c + b);                                                                         \
    }

ulong narrow_integers(ulong hash, ulong4 x, ulong4 y) {
    INTEGERS(char16, char, NOTE16, as_char16(x.lo), as_char16(y.lo))
    INTEGERS(uchar3, uchar, NOTE3, as_uchar8(x.x).s012, as_uchar8(y.x).s012)
    INTEGERS(short2, short, NOTE2, as_short4(x.y).lo, as_short4(y.y).hi)
    INTEGERS(ushort4, ushort, NOTE4, as_ushort4(x.z), as_ushort4(y.z))
    return hash;
}

ulong wide_integers(ulong hash, ulong4 x, ulong4 y) {
    INTEGERS(int3, int, NOTE3, as_int3(x.lo), as_int3(y.hi))
    INTEGERS(uint8, uint, NOTE8, as_uint8(x), as_uint8(y))
    INTEGERS(long2, long, NOTE2, as_long2(x.odd), as_long2(y.even))
    INTEGERS(ulong4, ulong, NOTE4, x, y)
    uint4 small = as_uint4(x.lo) & 0xfff;
    NOTE4(upsample(as_int4(y.lo), small));
    NOTE4(mad24(small, small.wzyx, mul24(small, small)) + mad_sat(small, as_uint4(y.hi), small));
    NOTE8(shuffle(as_uint4(x.hi), as_uint8(y)));
    NOTE2(shuffle2(x, y, y.lo));
    NOTE(any((int)x.x) + 2 * all((long)y.x));
    return hash;
}

ulong reals(ulong hash, char4 x, char4 y) {
    float4 a = convert_float4(x) / 4, b = convert_float4(y) * 0.5f + 0.25f;
    double2 c = convert_double2(a.hi) - 0.125;
    NOTE4(as_int4(a * b + 1000.5f - a));
    NOTE4(floor(a) + 3 * ceil(a) + 5 * trunc(b) + 7 * rint(a) + 11 * round(a));
    NOTE4(16 * (fabs(a) + fmin(a, b) + fmax(a, 1.0f) + clamp(b, -2.0f, 2.0f) + max(a, b)));
    NOTE4(16 * (fma(a, b, a) + mad(a, a, b) + copysign(a, b) + ldexp(a, 3) + fmod(a, b)));
    NOTE4((a < b) + 2 * (a == 0) + 4 * !a + 8 * isfinite(a) + 16 * isinf(b) + 32 * isnan(b));
    NOTE4(as_int4(select(a, b, a > b)) ^ as_int4(bitselect(a, b, (float4)(-0.0f))));
    NOTE4(as_int4(-(a - a)));
    NOTE2(as_long2(sqrt(c * c)) + (c > 0.0) + as_long2(select(c, -c, c < 1.0)));
    NOTE((long)(64 * (dot(a, b) + dot(a.xyz, b.zyx) + dot(c, c) + dot(a.x, b.x))));
    a *= b, a -= 1, a /= 2;
    NOTE4(a * 64);
    return hash;
}

ulong conversions(ulong hash, long4 x) {
    x >>= x;
    float4 a = convert_float4(convert_short4(x)) / 4;
    float4 large = convert_float4_rte(x) * 4;
    NOTE4(convert_char4_sat(x));
    NOTE4(convert_ushort4_sat(x));
    NOTE4(convert_int4_sat(as_ulong4(x)));
    NOTE4(convert_ulong4_sat(convert_int4(x)));
    NOTE4(convert_int4_rte(a) + 3 * convert_int4_rtp(a) + 5 * convert_int4_rtn(a));
    NOTE4(convert_uchar4_sat_rte(a));
    NOTE4(convert_int4_sat(large));
    NOTE4(convert_uint4_sat(large));
    NOTE4(convert_long4_sat(large));
    NOTE4(as_int4(large));
    NOTE(convert_uchar_sat(x.x) + convert_int_rtn(a.y));
    return hash;
}

ulong loads_and_stores(ulong hash, uint16 a, global uint *memory) {
    uint words[20] = {0};
    vstore16(a, 0, words + 1);
    vstore3(a.s5a0, 2, words);
    vstore2(a.hi.lo.even, 9, words);
    NOTE8(vload8(1, words + 3));
    // Starting with the word that was noted last would meet a fault of NVIDIA's OpenCL.
    NOTE3(vload3(3, words + 1));
    vstore4(vload4(1, words + 1), 0, memory);
    NOTE2(vload2(0, memory + 1));
    return hash;
}

ulong halves(ulong hash, short4 x) {
    ushort16 bits = 0;
    half *stored = (half *)&bits;
    float4 a = convert_float4(x) / 8;
    vstore_half(a.x, 0, stored);
    vstore_half_rtz(a.y, 1, stored);
    vstore_half2_rtp(a.zw, 1, stored);
    vstorea_half3_rtn(a.xyz, 1, stored);
    vstore_half4(a.wzyx, 2, stored);
    vstore_half3_rte(convert_double3(a.yzw), 4, stored);
    bits.s7 = 0;
    NOTE16(bits);
    NOTE(as_uint(vload_half(1, stored)));
    NOTE3(as_uint3(vload_half3(1, stored)));
    NOTE3(as_uint3(vloada_half3(1, stored)));
    NOTE8(as_uint8(vload_half8(1, stored)));
    return hash;
}

__kernel __attribute__((reqd_work_group_size(32, 1, 1))) __attribute__((vec_type_hint(uint4)))
__attribute__((work_group_size_hint(32, 1, 1))) void
vectors(global ulong8 *out, global uint4 *memory) {
    size_t id = get_global_id(0);
    ulong4 x = (ulong4)(mix64(id + 1), mix64(id + 100), mix64(id + 200), mix64(id + 300));
    ulong4 y = x.yzwx * x ^ x >> 17;
    uint16 a = as_uint16((ulong8)(x, y));
    out[id] = (ulong8)(literals(1, a.s0 % 10000), swizzles(2, a, memory + 2 * id),
                       narrow_integers(3, x, y), wide_integers(4, x, y),
                       reals(5, as_char4(a.s1), as_char4(a.s2)), conversions(6, as_long4(y)),
                       loads_and_stores(7, a, (global uint *)(memory + 2 * id + 1)),
                       halves(8, as_short4(x.w)));
}
