// OpenCL's built-in functions on vectors.
namespace fieldbench_opencl {

#define FIELDBENCH_LANEWISE(name)                                                                  \
    template <class... Arguments, class V = fieldbench_first<Arguments...>>                        \
    FIELDBENCH_INLINE auto name(Arguments... arguments) {                                          \
        fieldbench_vector<decltype(name(fieldbench_lane<V>(arguments, 0)...)), V::size> result =   \
            0;                                                                                     \
        FIELDBENCH_EACH_LANE(V::size) {                                                            \
            result.lanes[i] = name(fieldbench_lane<V>(arguments, i)...);                           \
        }                                                                                          \
        return result;                                                                             \
    }
FIELDBENCH_LANEWISE(abs)
FIELDBENCH_LANEWISE(abs_diff)
FIELDBENCH_LANEWISE(add_sat)
FIELDBENCH_LANEWISE(bitselect)
FIELDBENCH_LANEWISE(clamp)
FIELDBENCH_LANEWISE(clz)
FIELDBENCH_LANEWISE(hadd)
FIELDBENCH_LANEWISE(mad)
FIELDBENCH_LANEWISE(mad24)
FIELDBENCH_LANEWISE(mad_hi)
FIELDBENCH_LANEWISE(mad_sat)
FIELDBENCH_LANEWISE(max)
FIELDBENCH_LANEWISE(min)
FIELDBENCH_LANEWISE(mul24)
FIELDBENCH_LANEWISE(mul_hi)
FIELDBENCH_LANEWISE(popcount)
FIELDBENCH_LANEWISE(rhadd)
FIELDBENCH_LANEWISE(rotate)
FIELDBENCH_LANEWISE(sub_sat)
FIELDBENCH_LANEWISE(upsample)

// Without `using`, the function for vectors would hide CUDA's for scalars.
#define FIELDBENCH_MATHS(name)                                                                     \
    using ::name;                                                                                  \
    FIELDBENCH_LANEWISE(name)
FIELDBENCH_MATHS(acos)
FIELDBENCH_MATHS(acosh)
FIELDBENCH_MATHS(asin)
FIELDBENCH_MATHS(asinh)
FIELDBENCH_MATHS(atan)
FIELDBENCH_MATHS(atan2)
FIELDBENCH_MATHS(atanh)
FIELDBENCH_MATHS(cbrt)
FIELDBENCH_MATHS(ceil)
FIELDBENCH_MATHS(copysign)
FIELDBENCH_MATHS(cos)
FIELDBENCH_MATHS(cosh)
FIELDBENCH_MATHS(cospi)
FIELDBENCH_MATHS(erf)
FIELDBENCH_MATHS(erfc)
FIELDBENCH_MATHS(exp)
FIELDBENCH_MATHS(exp10)
FIELDBENCH_MATHS(exp2)
FIELDBENCH_MATHS(expm1)
FIELDBENCH_MATHS(fabs)
FIELDBENCH_MATHS(fdim)
FIELDBENCH_MATHS(floor)
FIELDBENCH_MATHS(fma)
FIELDBENCH_MATHS(fmax)
FIELDBENCH_MATHS(fmin)
FIELDBENCH_MATHS(fmod)
FIELDBENCH_MATHS(hypot)
FIELDBENCH_MATHS(log)
FIELDBENCH_MATHS(log10)
FIELDBENCH_MATHS(log1p)
FIELDBENCH_MATHS(log2)
FIELDBENCH_MATHS(pow)
FIELDBENCH_MATHS(remainder)
FIELDBENCH_MATHS(rint)
FIELDBENCH_MATHS(round)
FIELDBENCH_MATHS(rsqrt)
FIELDBENCH_MATHS(sin)
FIELDBENCH_MATHS(sinh)
FIELDBENCH_MATHS(sinpi)
FIELDBENCH_MATHS(sqrt)
FIELDBENCH_MATHS(tan)
FIELDBENCH_MATHS(tanh)
FIELDBENCH_MATHS(tgamma)
FIELDBENCH_MATHS(trunc)

using ::ldexp;
template <class T, int N, class Exponent>
FIELDBENCH_INLINE fieldbench_vector<T, N> ldexp(fieldbench_vector<T, N> a, Exponent exponent) {
    FIELDBENCH_EACH_LANE(N) {
        a.lanes[i] = ldexp(a.lanes[i], fieldbench_lane<fieldbench_vector<int, N>>(exponent, i));
    }
    return a;
}

#define FIELDBENCH_CLASSIFY(name)                                                                  \
    using ::name;                                                                                  \
    template <class T, int N> FIELDBENCH_INLINE auto name(fieldbench_vector<T, N> a) {             \
        fieldbench_mask<fieldbench_vector<T, N>> result = 0;                                       \
        FIELDBENCH_EACH_LANE(N) { result.lanes[i] = name(a.lanes[i]) ? -1 : 0; }                   \
        return result;                                                                             \
    }
FIELDBENCH_CLASSIFY(isfinite)
FIELDBENCH_CLASSIFY(isinf)
FIELDBENCH_CLASSIFY(isnan)

template <class T> FIELDBENCH_INLINE bool fieldbench_top_bit(T lane) {
    // A comparison is an int in OpenCL, so its top bit is clear here too.
    return (lane >> (8 * sizeof(T) - 1)) & 1;
}

template <class A, class B, class Test, int N, class V = fieldbench_first<A, B>>
FIELDBENCH_INLINE V select(A a, B b, fieldbench_vector<Test, N> takes_b) {
    static_assert(N == V::size && sizeof(Test) == sizeof(typename V::Lane),
                  "select takes a mask of its operands' size");
    V result = fieldbench_widened<V>(a), other = fieldbench_widened<V>(b);
    FIELDBENCH_EACH_LANE(N) {
        result.lanes[i] = fieldbench_top_bit(takes_b.lanes[i]) ? other.lanes[i] : result.lanes[i];
    }
    return result;
}

#define FIELDBENCH_QUANTIFIER(name, op, start)                                                     \
    template <class A> FIELDBENCH_INLINE int name(A a) {                                           \
        if constexpr (fieldbench_width<A> == 1) {                                                  \
            return fieldbench_top_bit(a);                                                          \
        } else {                                                                                   \
            int result = start;                                                                    \
            FIELDBENCH_EACH_LANE(A::size) { result op fieldbench_top_bit(a.lanes[i]); }            \
            return result;                                                                         \
        }                                                                                          \
    }
FIELDBENCH_QUANTIFIER(any, |=, 0)
FIELDBENCH_QUANTIFIER(all, &=, 1)

inline float dot(float a, float b) {
    return a * b;
}
inline double dot(double a, double b) {
    return a * b;
}
template <class T, int N>
FIELDBENCH_INLINE T dot(fieldbench_vector<T, N> a, fieldbench_vector<T, N> b) {
    static_assert(fieldbench_is_real<T> && N <= 4, "dot takes up to four floats or doubles");
    T sum = a.lanes[0] * b.lanes[0];
    FIELDBENCH_EACH_LANE(N - 1) {
        sum += a.lanes[i + 1] * b.lanes[i + 1];
    }
    return sum;
}

// Comparing with each index keeps the vector in registers, where indexing would move it to memory.
template <class T, int N>
FIELDBENCH_INLINE T fieldbench_pick(const fieldbench_vector<T, N> &a, uint index) {
    static_assert(N != 3, "a vector of three cannot be shuffled");
    T lane = a.lanes[0];
    FIELDBENCH_EACH_LANE(N) {
        lane = index % N == i ? a.lanes[i] : lane;
    }
    return lane;
}

template <class T, int M, class Index, int N>
FIELDBENCH_INLINE fieldbench_vector<T, N> shuffle2(fieldbench_vector<T, M> a,
                                                   fieldbench_vector<T, M> b,
                                                   fieldbench_vector<Index, N> indices) {
    fieldbench_vector<T, N> result = 0;
    FIELDBENCH_EACH_LANE(N) {
        T from_a = fieldbench_pick(a, indices.lanes[i]),
          from_b = fieldbench_pick(b, indices.lanes[i]);
        result.lanes[i] = indices.lanes[i] & M ? from_b : from_a;
    }
    return result;
}

template <class T, int M, class Index, int N>
FIELDBENCH_INLINE fieldbench_vector<T, N> shuffle(fieldbench_vector<T, M> a,
                                                  fieldbench_vector<Index, N> indices) {
    return shuffle2(a, a, indices);
}

// The address need only be aligned for one element, so these move a lane at a time.
#define FIELDBENCH_MOVES(unused, N)                                                                \
    template <class T>                                                                             \
    FIELDBENCH_INLINE fieldbench_vector<T, N> vload##N(size_t offset, const T *from) {             \
        static_assert(!__is_class(T),                                                              \
                      "vload" #N " takes a pointer to integers, floats or doubles");               \
        fieldbench_vector<T, N> result = 0;                                                        \
        FIELDBENCH_EACH_LANE(N) { result.lanes[i] = from[offset * N + i]; }                        \
        return result;                                                                             \
    }                                                                                              \
    template <class T>                                                                             \
    FIELDBENCH_INLINE void vstore##N(                                                              \
        typename fieldbench_plain<fieldbench_vector<T, N>>::type value, size_t offset, T *to) {    \
        FIELDBENCH_EACH_LANE(N) { to[offset * N + i] = value.lanes[i]; }                           \
    }
FIELDBENCH_EACH_SIZE(FIELDBENCH_MOVES, )

} // namespace fieldbench_opencl
