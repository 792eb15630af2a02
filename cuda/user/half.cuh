// OpenCL's `half`, which can be stored, passed and converted.
namespace fieldbench_opencl {

#define FIELDBENCH_ROUND_TO_HALF(rounding, mode)                                                   \
    if constexpr (given == rounding && fieldbench_is_same<Real, float>) {                          \
        asm("cvt." mode ".f16.f32 %0, %1;" : "=h"(bits) : "f"(value));                             \
    } else if constexpr (given == rounding) {                                                      \
        asm("cvt." mode ".f16.f64 %0, %1;" : "=h"(bits) : "d"((double)value));                     \
    }
template <fieldbench_rounding given, class Real>
FIELDBENCH_INLINE ushort fieldbench_to_half(Real value) {
    ushort bits;
    FIELDBENCH_ROUND_TO_HALF(fieldbench_rte, "rn")
    FIELDBENCH_ROUND_TO_HALF(fieldbench_rtz, "rz")
    FIELDBENCH_ROUND_TO_HALF(fieldbench_rtp, "rp")
    FIELDBENCH_ROUND_TO_HALF(fieldbench_rtn, "rm")
    return bits;
}

FIELDBENCH_INLINE float fieldbench_from_half(ushort bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

// It converts equally well to float and to double. So a built-in function of halves is ambiguous
// and does not compile, where one conversion would compute with more precision than OpenCL does.
struct half {
    ushort bits;

    half() = default;
    template <class Scalar, fieldbench_if<!__is_class(Scalar)> = 0>
    FIELDBENCH_INLINE half(Scalar value) : bits(fieldbench_to_half<fieldbench_rte>(value)) {
    }
    template <class Real, fieldbench_if<fieldbench_is_real<Real>> = 0>
    FIELDBENCH_INLINE operator Real() const {
        return fieldbench_from_half(bits);
    }
    template <class Integer,
              fieldbench_if<!__is_class(Integer) && !fieldbench_is_real<Integer>, long> = 0>
    FIELDBENCH_INLINE explicit operator Integer() const {
        return (Integer)fieldbench_from_half(bits);
    }
};
FIELDBENCH_REINTERPRET(half)

#define FIELDBENCH_NOT_ON_HALF(op)                                                                 \
    template <class A, class B,                                                                    \
              fieldbench_if<fieldbench_is_same<A, half> || fieldbench_is_same<B, half>> = 0>       \
    A operator op(const A &a, const B &) {                                                         \
        static_assert(sizeof(A) == 0, "on CUDA, cast a half to float before computing with it");   \
        return a;                                                                                  \
    }
FIELDBENCH_NOT_ON_HALF(+)
FIELDBENCH_NOT_ON_HALF(-)
FIELDBENCH_NOT_ON_HALF(*)
FIELDBENCH_NOT_ON_HALF(/)
FIELDBENCH_NOT_ON_HALF(+=)
FIELDBENCH_NOT_ON_HALF(-=)
FIELDBENCH_NOT_ON_HALF(*=)
FIELDBENCH_NOT_ON_HALF(/=)
FIELDBENCH_NOT_ON_HALF(==)
FIELDBENCH_NOT_ON_HALF(!=)
FIELDBENCH_NOT_ON_HALF(<)
FIELDBENCH_NOT_ON_HALF(<=)
FIELDBENCH_NOT_ON_HALF(>)
FIELDBENCH_NOT_ON_HALF(>=)

// `stride` differs from N only for the aligned forms of three.
template <int N, int stride>
FIELDBENCH_INLINE auto fieldbench_load_halves(size_t offset, const half *from) {
    if constexpr (N == 1) {
        return fieldbench_from_half(from[offset].bits);
    } else {
        fieldbench_vector<float, N> result = 0;
        FIELDBENCH_EACH_LANE(N) {
            result.lanes[i] = fieldbench_from_half(from[offset * stride + i].bits);
        }
        return result;
    }
}

template <int N, int stride, fieldbench_rounding rounding, class Value>
FIELDBENCH_INLINE void fieldbench_store_halves(Value value, size_t offset, half *to) {
    static_assert(fieldbench_width<Value> == N, "the value has the wrong number of components");
    if constexpr (N == 1) {
        to[offset].bits = fieldbench_to_half<rounding>(value);
    } else {
        FIELDBENCH_EACH_LANE(N) {
            to[offset * stride + i].bits = fieldbench_to_half<rounding>(value.lanes[i]);
        }
    }
}

// The translation declares those that a file names.
#define FIELDBENCH_LOAD_HALVES(name, N, stride)                                                    \
    FIELDBENCH_INLINE auto name(size_t offset, const half *from) {                                 \
        return fieldbench_load_halves<N, stride>(offset, from);                                    \
    }
#define FIELDBENCH_STORE_HALVES(name, N, stride, rounding)                                         \
    template <class Value> FIELDBENCH_INLINE void name(Value value, size_t offset, half *to) {     \
        fieldbench_store_halves<N, stride, rounding>(value, offset, to);                           \
    }

} // namespace fieldbench_opencl
