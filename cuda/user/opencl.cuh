// The part of OpenCL C that a user's .cl file may use on CUDA. Their text follows in a namespace
// within this one, so these functions hide CUDA's of the same names.
#define FIELDBENCH_OPENCL
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define CHAR_BIT 8
#define CHAR_MAX 127
#define CHAR_MIN (-127 - 1)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32767 - 1)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 0xffffffffU
#define LONG_MAX 0x7fffffffffffffffL
#define LONG_MIN (-0x7fffffffffffffffL - 1)
#define ULONG_MAX 0xffffffffffffffffUL

// These attributes change no result, and leave an empty `__attribute__(())`.
#define reqd_work_group_size(...)
#define work_group_size_hint(...)
#define vec_type_hint(...)

static_assert(sizeof(long) == 8, "OpenCL's long has 64 bits");

// NVRTC's char is the host's, which on Arm has no sign. Tests define this to stand in for Arm.
#ifndef FIELDBENCH_HOST_CHAR
#define FIELDBENCH_HOST_CHAR char
#endif

extern __shared__ __align__(128) unsigned char fieldbench_local[];

// A buffer argument, which converts to whichever pointer type the kernel takes.
struct fieldbench_pointer {
    void *address;
    template <class T> operator T *() const {
        return (T *)address;
    }
};

namespace fieldbench_opencl {

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long intptr_t;
typedef ulong uintptr_t;

// NVRTC has no <type_traits>.
template <bool holds, class T> struct fieldbench_enable {};
template <class T> struct fieldbench_enable<true, T> {
    typedef T type;
};
template <bool holds, class T = int>
using fieldbench_if = typename fieldbench_enable<holds, T>::type;
template <class A, class B> constexpr bool fieldbench_is_same = false;
template <class A> constexpr bool fieldbench_is_same<A, A> = true;

// OpenCL's char has a sign. The plain type is kept where it has one, so that it can point to a
// string.
template <bool is_signed> struct fieldbench_byte {
    typedef signed char type;
};
template <> struct fieldbench_byte<true> {
    typedef FIELDBENCH_HOST_CHAR type;
};
typedef fieldbench_byte<((FIELDBENCH_HOST_CHAR)-1 < 0)>::type fieldbench_char;

// The type that OpenCL gives an expression of type T. They differ for a swizzle and a comparison.
template <class T> struct fieldbench_plain {
    typedef T type;
};
template <> struct fieldbench_plain<bool> {
    typedef int type;
};

// C promotes the operands of `?:` even if both have one type, so `c ? a : b` is rewritten as
// `c ? fieldbench_promoted + (a) : b`.
enum fieldbench_promoted_tag { fieldbench_promoted };
template <class T> constexpr decltype(auto) operator+(fieldbench_promoted_tag, T value) {
    if constexpr (__is_class(T) || __is_union(T)) {
        // The other operand may be a swizzle, which converts only to a const vector.
        return (const typename fieldbench_plain<T>::type)value;
    } else {
        return +value;
    }
}

// A literal that ends in LL has 128 bits, so `1ULL` is rewritten as `(fieldbench_ull + 1ULL)`.
enum fieldbench_ll_tag { fieldbench_ll };
enum fieldbench_ull_tag { fieldbench_ull };
template <class T> constexpr __int128 operator+(fieldbench_ll_tag, T value) {
    return value;
}
template <class T> constexpr unsigned __int128 operator+(fieldbench_ull_tag, T value) {
    return value;
}

// Whether the word stands in the text outside square brackets, where it cannot change a type.
constexpr bool fieldbench_contains(const char *text, const char *word) {
    for (int depth = 0; *text; text++) {
        depth += (*text == '[') - (*text == ']');
        int i = 0;
        while (word[i] && word[i] == text[i]) {
            i++;
        }
        if (!word[i] && depth == 0) {
            return true;
        }
        text += text[0] == '-' && text[1] == '>';
    }
    return false;
}

constexpr bool fieldbench_may_be_test(const char *text) {
    const char *words[] = {"<", ">", "==", "!", "&&", "||", "isnan(", "isinf(", "isfinite("};
    for (const char *word : words) {
        if (fieldbench_contains(text, word)) {
            return true;
        }
    }
    return false;
}

template <bool has_swizzle, bool is_test> struct fieldbench_size {
    static_assert(!has_swizzle, "on CUDA, sizeof cannot take a swizzle");
    static_assert(!is_test, "on CUDA, sizeof cannot take a comparison");
    typedef size_t type;
};

// A swizzle is larger than in OpenCL and a comparison smaller, so `sizeof` is rewritten as this.
// The operand may be a type, so only its expanded text can show them.
#define FIELDBENCH_SIZEOF(...)                                                                     \
    ((fieldbench_size < fieldbench_contains(FIELDBENCH_TEXT(__VA_ARGS__), "fieldbench_swizzle"),   \
      sizeof(__VA_ARGS__) == 1 &&                                                                  \
          fieldbench_may_be_test(FIELDBENCH_TEXT(__VA_ARGS__)) > ::type)sizeof(__VA_ARGS__))
#define FIELDBENCH_TEXT(...) #__VA_ARGS__

#define FIELDBENCH_ALONG(name, value, beyond)                                                      \
    inline size_t name(uint axis) {                                                                \
        return axis == 0 ? value.x : axis == 1 ? value.y : axis == 2 ? value.z : beyond;           \
    }
FIELDBENCH_ALONG(get_local_id, threadIdx, 0)
FIELDBENCH_ALONG(get_group_id, blockIdx, 0)
FIELDBENCH_ALONG(get_local_size, blockDim, 1)
FIELDBENCH_ALONG(get_num_groups, gridDim, 1)

inline size_t get_global_id(uint axis) {
    return get_group_id(axis) * get_local_size(axis) + get_local_id(axis);
}
inline size_t get_global_size(uint axis) {
    return get_num_groups(axis) * get_local_size(axis);
}
inline size_t get_global_offset(uint axis) {
    return 0;
}
inline uint get_work_dim() {
    return get_global_size(2) > 1 ? 3 : get_global_size(1) > 1 ? 2 : 1;
}
inline void barrier(uint fences) {
    __syncthreads();
}
inline void mem_fence(uint fences) {
    __threadfence();
}

// OpenCL takes a shift's count modulo the width, where CUDA would give 0. So `a << b` is rewritten
// as `a << fieldbench_shift << b`, which the preprocessor reads as a shift by 0 and then by b, and
// `a <<= b` as `a <<= fieldbench_count() = b`.
enum fieldbench_shift_tag { fieldbench_shift };

template <class T> struct fieldbench_shifted {
    T value;
    constexpr T operator<<(ulong count) const {
        // Adding 0UL makes it unsigned, and keeps the width of a 128-bit literal.
        return (T)((value + 0UL) << (count & (8 * sizeof(T) - 1)));
    }
    constexpr T operator>>(ulong count) const {
        return value >> (count & (8 * sizeof(T) - 1));
    }
};

template <class Count> struct fieldbench_counted {
    Count count;
};

struct fieldbench_count {
    template <class Count> constexpr fieldbench_counted<Count> operator=(Count given) const {
        return {given};
    }
};

template <class T> constexpr auto operator<<(T value, fieldbench_shift_tag) {
    return fieldbench_shifted<decltype(+value)>{+value};
}
template <class T, class Count> T &operator<<=(T &value, fieldbench_counted<Count> by) {
    value = value << fieldbench_shift << by.count;
    return value;
}
template <class T, class Count> T &operator>>=(T &value, fieldbench_counted<Count> by) {
    value = value << fieldbench_shift >> by.count;
    return value;
}

// Overloads, and no templates, so that mixed arguments are converted as in OpenCL. U is T without
// its sign, and W is twice as wide.
#define FIELDBENCH_INTEGER(T, U, W, MIN_VALUE, MAX_VALUE)                                          \
    inline T min(T a, T b) { return b < a ? b : a; }                                               \
    inline T max(T a, T b) { return a < b ? b : a; }                                               \
    inline T clamp(T a, T low, T high) { return min(max(a, low), high); }                          \
    inline U abs_diff(T a, T b) { return (U)max(a, b) - (U)min(a, b); }                            \
    inline U abs(T a) { return abs_diff(a, (T)0); }                                                \
    inline T hadd(T a, T b) { return ((W)a + b) >> 1; }                                            \
    inline T rhadd(T a, T b) { return ((W)a + b + 1) >> 1; }                                       \
    inline T mul_hi(T a, T b) { return (W)a * b >> 8 * sizeof(T); }                                \
    inline T mad_hi(T a, T b, T c) { return (U)mul_hi(a, b) + (U)c; }                              \
    inline T mad_sat(T a, T b, T c) {                                                              \
        W sum = (W)a * b + c;                                                                      \
        return sum < (W)(MIN_VALUE) ? (MIN_VALUE) : sum > (W)(MAX_VALUE) ? (MAX_VALUE) : (T)sum;   \
    }                                                                                              \
    inline T add_sat(T a, T b) { return mad_sat(a, (T)1, b); }                                     \
    inline T sub_sat(T a, T b) { return (MIN_VALUE) < 0 ? mad_sat(b, (T)-1, a) : a - min(a, b); }  \
    inline T clz(T a) { return sizeof(T) == 8 ? __clzll(a) : __clz((U)a) - 32 + 8 * sizeof(T); }   \
    inline T popcount(T a) { return sizeof(T) == 8 ? __popcll(a) : __popc((U)a); }                 \
    inline T rotate(T a, T count) {                                                                \
        uint last = 8 * sizeof(T) - 1, left = count & last;                                        \
        return (U)a << left | (U)a >> (-left & last);                                              \
    }                                                                                              \
    inline T bitselect(T a, T b, T mask) { return (a & ~mask) | (b & mask); }
FIELDBENCH_INTEGER(fieldbench_char, uchar, int, CHAR_MIN, CHAR_MAX)
FIELDBENCH_INTEGER(uchar, uchar, uint, 0, UCHAR_MAX)
FIELDBENCH_INTEGER(short, ushort, int, SHRT_MIN, SHRT_MAX)
FIELDBENCH_INTEGER(ushort, ushort, uint, 0, USHRT_MAX)
FIELDBENCH_INTEGER(int, uint, long, INT_MIN, INT_MAX)
FIELDBENCH_INTEGER(uint, uint, ulong, 0, UINT_MAX)
FIELDBENCH_INTEGER(long, ulong, __int128, LONG_MIN, LONG_MAX)
FIELDBENCH_INTEGER(ulong, ulong, unsigned __int128, 0, ULONG_MAX)

#define FIELDBENCH_UPSAMPLE(T, U, W)                                                               \
    inline W upsample(T high, U low) { return (W)((ulong)high << 8 * sizeof(T) | low); }
FIELDBENCH_UPSAMPLE(fieldbench_char, uchar, short)
FIELDBENCH_UPSAMPLE(uchar, uchar, ushort)
FIELDBENCH_UPSAMPLE(short, ushort, int)
FIELDBENCH_UPSAMPLE(ushort, ushort, uint)
FIELDBENCH_UPSAMPLE(int, uint, long)
FIELDBENCH_UPSAMPLE(uint, uint, ulong)

inline int mul24(int a, int b) {
    return __mul24(a, b);
}
inline uint mul24(uint a, uint b) {
    return __umul24(a, b);
}
inline int mad24(int a, int b, int c) {
    return mul24(a, b) + c;
}
inline uint mad24(uint a, uint b, uint c) {
    return mul24(a, b) + c;
}

#define FIELDBENCH_REAL(T)                                                                         \
    inline T min(T a, T b) { return fmin(a, b); }                                                  \
    inline T max(T a, T b) { return fmax(a, b); }                                                  \
    inline T clamp(T a, T low, T high) { return fmin(fmax(a, low), high); }                        \
    inline T mad(T a, T b, T c) { return a * b + c; }
FIELDBENCH_REAL(float)
FIELDBENCH_REAL(double)

template <class A, class B, class Test,
          fieldbench_if<!__is_class(A) && !__is_class(Test) &&
                        fieldbench_is_same<typename fieldbench_plain<A>::type,
                                           typename fieldbench_plain<B>::type>> = 0>
typename fieldbench_plain<A>::type select(A a, B b, Test takes_b) {
    return takes_b ? b : a;
}

#define FIELDBENCH_REINTERPRET(T)                                                                  \
    template <class From> T as_##T(From from) {                                                    \
        typename fieldbench_plain<From>::type value = from;                                        \
        static_assert(sizeof(value) == sizeof(T), "as_" #T " takes a type of its own size");       \
        T to;                                                                                      \
        memcpy(&to, &value, sizeof(T));                                                            \
        return to;                                                                                 \
    }
FIELDBENCH_REINTERPRET(uchar)
FIELDBENCH_REINTERPRET(short)
FIELDBENCH_REINTERPRET(ushort)
FIELDBENCH_REINTERPRET(int)
FIELDBENCH_REINTERPRET(uint)
FIELDBENCH_REINTERPRET(long)
FIELDBENCH_REINTERPRET(ulong)
FIELDBENCH_REINTERPRET(float)
FIELDBENCH_REINTERPRET(double)
template <class From> fieldbench_char as_char(From from) {
    return as_uchar(from);
}

inline float bitselect(float a, float b, float mask) {
    return as_float(bitselect(as_uint(a), as_uint(b), as_uint(mask)));
}
inline double bitselect(double a, double b, double mask) {
    return as_double(bitselect(as_ulong(a), as_ulong(b), as_ulong(mask)));
}

// CUDA has all atomics for U, and those that depend on the sign for S.
#define FIELDBENCH_ATOMIC(name, T, U, call)                                                        \
    inline T name(volatile T *place, T value) { return call((U *)place, (U)value); }
#define FIELDBENCH_ATOMICS(prefix, T, U, S)                                                        \
    FIELDBENCH_ATOMIC(prefix##_add, T, U, atomicAdd)                                               \
    FIELDBENCH_ATOMIC(prefix##_xchg, T, U, atomicExch)                                             \
    FIELDBENCH_ATOMIC(prefix##_and, T, U, atomicAnd)                                               \
    FIELDBENCH_ATOMIC(prefix##_or, T, U, atomicOr)                                                 \
    FIELDBENCH_ATOMIC(prefix##_xor, T, U, atomicXor)                                               \
    FIELDBENCH_ATOMIC(prefix##_min, T, S, atomicMin)                                               \
    FIELDBENCH_ATOMIC(prefix##_max, T, S, atomicMax)                                               \
    inline T prefix##_sub(volatile T *place, T value) {                                            \
        return prefix##_add(place, (T)(0 - (U)value));                                             \
    }                                                                                              \
    inline T prefix##_inc(volatile T *place) { return prefix##_add(place, (T)1); }                 \
    inline T prefix##_dec(volatile T *place) { return prefix##_sub(place, (T)1); }                 \
    inline T prefix##_cmpxchg(volatile T *place, T expected, T value) {                            \
        return atomicCAS((U *)place, (U)expected, (U)value);                                       \
    }
FIELDBENCH_ATOMICS(atomic, int, uint, int)
FIELDBENCH_ATOMICS(atomic, uint, uint, uint)
FIELDBENCH_ATOMICS(atom, int, uint, int)
FIELDBENCH_ATOMICS(atom, uint, uint, uint)
FIELDBENCH_ATOMICS(atom, long, unsigned long long, long long)
FIELDBENCH_ATOMICS(atom, ulong, unsigned long long, unsigned long long)
FIELDBENCH_ATOMIC(atomic_xchg, float, float, atomicExch)

} // namespace fieldbench_opencl
