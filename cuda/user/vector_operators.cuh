// OpenCL's operators on vectors. They take vectors by value, which makes a load from memory a wide
// one.
namespace fieldbench_opencl {

// The first vector type in a list of types. If there is none, a function that uses this is removed
// from overload resolution.
template <class... Types> struct fieldbench_search {};
template <class First, class... Rest>
struct fieldbench_search<First, Rest...> : fieldbench_search<Rest...> {};
template <class T, int N, class... Rest>
struct fieldbench_search<fieldbench_vector<T, N>, Rest...> {
    typedef fieldbench_vector<T, N> type;
};
template <class... Types>
using fieldbench_first =
    typename fieldbench_search<typename fieldbench_plain<Types>::type...>::type;

template <int bytes> struct fieldbench_integer;
#define FIELDBENCH_SIZED(T)                                                                        \
    template <> struct fieldbench_integer<sizeof(T)> {                                             \
        typedef T Signed;                                                                          \
        typedef u##T Unsigned;                                                                     \
    };
template <> struct fieldbench_integer<1> {
    typedef fieldbench_char Signed;
    typedef uchar Unsigned;
};
FIELDBENCH_SIZED(short)
FIELDBENCH_SIZED(int)
FIELDBENCH_SIZED(long)

// What a comparison of V gives.
template <class V>
using fieldbench_mask =
    fieldbench_vector<typename fieldbench_integer<sizeof(typename V::Lane)>::Signed, V::size>;

// A lane of an argument that goes with a V. A scalar is converted to V's element type.
template <class V, class A> FIELDBENCH_INLINE constexpr auto fieldbench_lane(const A &a, int i) {
    if constexpr (fieldbench_width<A> == 1) {
        return (typename V::Lane)a;
    } else {
        static_assert(A::size == V::size, "the vectors have different sizes");
        return a.lanes[i];
    }
}

template <class V, class A> FIELDBENCH_INLINE constexpr V fieldbench_widened(A a) {
    static_assert(fieldbench_is_real<typename V::Lane> || !fieldbench_is_real<A>,
                  "a floating-point scalar cannot be widened to a vector of integers");
    if constexpr (fieldbench_width<A> == 1) {
        return V::from((typename V::Lane)a);
    } else {
        return a;
    }
}

// Lanes wrap around, where C++ would promote them to an int that must not overflow.
template <class T> FIELDBENCH_INLINE constexpr auto fieldbench_wrapping(T lane) {
    if constexpr (fieldbench_is_real<T>) {
        return lane;
    } else {
        return (typename fieldbench_integer<sizeof(T)>::Unsigned)lane + 0U;
    }
}

#define FIELDBENCH_BINARY(op, Result, lane)                                                        \
    template <class A, class B, class V = fieldbench_first<A, B>>                                  \
    FIELDBENCH_INLINE constexpr Result operator op(A left, B right) {                              \
        V a = fieldbench_widened<V>(left), b = fieldbench_widened<V>(right);                       \
        Result result = 0;                                                                         \
        FIELDBENCH_EACH_LANE(V::size) { result.lanes[i] = lane; }                                  \
        return result;                                                                             \
    }
#define FIELDBENCH_ARITHMETIC(op, operand)                                                         \
    FIELDBENCH_BINARY(op, V, operand(a.lanes[i]) op operand(b.lanes[i]))                           \
    template <class T, int N, class B>                                                             \
    FIELDBENCH_INLINE fieldbench_vector<T, N> operator op##=(fieldbench_vector<T, N> &a, B b) {    \
        return a = a op b;                                                                         \
    }                                                                                              \
    template <class T, int N, class B>                                                             \
    FIELDBENCH_INLINE fieldbench_vector<T, N> operator op##=(const fieldbench_swizzled<T, N> &a,   \
                                                             B b) {                                \
        return a = a op b;                                                                         \
    }
FIELDBENCH_ARITHMETIC(+, fieldbench_wrapping)
FIELDBENCH_ARITHMETIC(-, fieldbench_wrapping)
FIELDBENCH_ARITHMETIC(*, fieldbench_wrapping)
FIELDBENCH_ARITHMETIC(/, )
FIELDBENCH_ARITHMETIC(%, )
FIELDBENCH_ARITHMETIC(&, )
FIELDBENCH_ARITHMETIC(|, )
FIELDBENCH_ARITHMETIC(^, )

#define FIELDBENCH_TEST(op)                                                                        \
    FIELDBENCH_BINARY(op, fieldbench_mask<V>, (a.lanes[i] op b.lanes[i]) ? -1 : 0)
FIELDBENCH_TEST(==)
FIELDBENCH_TEST(!=)
FIELDBENCH_TEST(<)
FIELDBENCH_TEST(<=)
FIELDBENCH_TEST(>)
FIELDBENCH_TEST(>=)
FIELDBENCH_TEST(&&)
FIELDBENCH_TEST(||)

// NVIDIA's assembler (13.0) drops the sign extension after a 16-bit negation. This keeps the
// compiler from narrowing a negation to that.
FIELDBENCH_INLINE uint fieldbench_negated_word(uint word) {
    asm("neg.s32 %0, %0;" : "+r"(word));
    return word;
}

template <class T> FIELDBENCH_INLINE constexpr T fieldbench_negated(T lane) {
    if (sizeof(T) < sizeof(uint) && !__builtin_is_constant_evaluated()) {
        return (T)fieldbench_negated_word((uint)lane);
    }
    return -fieldbench_wrapping(lane);
}

#define FIELDBENCH_UNARY(op, operation)                                                            \
    template <class T, int N>                                                                      \
    FIELDBENCH_INLINE constexpr fieldbench_vector<T, N> operator op(fieldbench_vector<T, N> a) {   \
        FIELDBENCH_EACH_LANE(N) { a.lanes[i] = operation(a.lanes[i]); }                            \
        return a;                                                                                  \
    }
FIELDBENCH_UNARY(+, +)
FIELDBENCH_UNARY(-, fieldbench_negated)
FIELDBENCH_UNARY(~, ~)

template <class T, int N> FIELDBENCH_INLINE constexpr auto operator!(fieldbench_vector<T, N> a) {
    return a == 0;
}

#define FIELDBENCH_STEP(op, by)                                                                    \
    template <class A, class V = fieldbench_first<A>> FIELDBENCH_INLINE V operator op(A &a) {      \
        return a += by;                                                                            \
    }                                                                                              \
    template <class A, class V = fieldbench_first<A>> FIELDBENCH_INLINE V operator op(A &a, int) { \
        V before = a;                                                                              \
        a += by;                                                                                   \
        return before;                                                                             \
    }
FIELDBENCH_STEP(++, 1)
FIELDBENCH_STEP(--, -1)

// Lanes are not promoted, so a char's count is taken modulo 8.
#define FIELDBENCH_SHIFT(op, operand)                                                              \
    template <class Count> FIELDBENCH_INLINE constexpr V operator op(Count count) const {          \
        V result = 0;                                                                              \
        FIELDBENCH_EACH_LANE(N) {                                                                  \
            result.lanes[i] = operand(value.lanes[i])                                              \
                op(int)(fieldbench_lane<V>(count, i) & (8 * sizeof(T) - 1));                       \
        }                                                                                          \
        return result;                                                                             \
    }
template <class T, int N> struct fieldbench_shifted<fieldbench_vector<T, N>> {
    typedef fieldbench_vector<T, N> V;
    V value;
    FIELDBENCH_SHIFT(<<, fieldbench_wrapping)
    FIELDBENCH_SHIFT(>>, )
};

// The general form would return the swizzle's old copy.
#define FIELDBENCH_SHIFT_IN_PLACE(op)                                                              \
    template <class T, int N, class Count>                                                         \
    FIELDBENCH_INLINE fieldbench_vector<T, N> operator op##=(const fieldbench_swizzled<T, N> &a,   \
                                                             fieldbench_counted<Count> by) {       \
        return a = a << fieldbench_shift op by.count;                                              \
    }
FIELDBENCH_SHIFT_IN_PLACE(<<)
FIELDBENCH_SHIFT_IN_PLACE(>>)

} // namespace fieldbench_opencl
