// OpenCL's vector types, with their components, swizzles and literals.
namespace fieldbench_opencl {

// A vector stays in registers only if every index is a constant.
#define FIELDBENCH_EACH_LANE(count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define FIELDBENCH_INLINE __device__ __forceinline__

template <class T, int N> struct fieldbench_vector;
template <class T, int N> struct fieldbench_swizzled;

template <class T, int N> struct fieldbench_plain<fieldbench_swizzled<T, N>> {
    typedef fieldbench_vector<T, N> type;
};
template <class T> struct fieldbench_plain<const T> : fieldbench_plain<T> {};

// How many lanes a type has. A scalar has one.
template <class T> constexpr int fieldbench_width = 1;
template <class T, int N> constexpr int fieldbench_width<fieldbench_vector<T, N>> = N;
template <class T, int N> constexpr int fieldbench_width<fieldbench_swizzled<T, N>> = N;
template <class T> constexpr int fieldbench_width<const T> = fieldbench_width<T>;

template <class T>
constexpr bool fieldbench_is_real = fieldbench_is_same<T, float> || fieldbench_is_same<T, double>;

// Single components are true members, so they need no rewriting.
#define FIELDBENCH_DIGIT(digit)                                                                    \
    union {                                                                                        \
        T s##digit, S##digit;                                                                      \
    };
#define FIELDBENCH_AXIS(axis, digit)                                                               \
    union {                                                                                        \
        T axis, s##digit, S##digit;                                                                \
    };
#define FIELDBENCH_LETTER(small, capital)                                                          \
    union {                                                                                        \
        T s##small, s##capital, S##small, S##capital;                                              \
    };
#define FIELDBENCH_NAMES_2 FIELDBENCH_AXIS(x, 0) FIELDBENCH_AXIS(y, 1)
#define FIELDBENCH_NAMES_3 FIELDBENCH_NAMES_2 FIELDBENCH_AXIS(z, 2)
#define FIELDBENCH_NAMES_4 FIELDBENCH_NAMES_3 FIELDBENCH_AXIS(w, 3)
#define FIELDBENCH_NAMES_8                                                                         \
    FIELDBENCH_NAMES_4 FIELDBENCH_DIGIT(4) FIELDBENCH_DIGIT(5) FIELDBENCH_DIGIT(6)                 \
        FIELDBENCH_DIGIT(7)
#define FIELDBENCH_NAMES_16                                                                        \
    FIELDBENCH_NAMES_8 FIELDBENCH_DIGIT(8) FIELDBENCH_DIGIT(9) FIELDBENCH_LETTER(a, A)             \
        FIELDBENCH_LETTER(b, B) FIELDBENCH_LETTER(c, C) FIELDBENCH_LETTER(d, D)                    \
            FIELDBENCH_LETTER(e, E) FIELDBENCH_LETTER(f, F)

template <class T, int N> struct fieldbench_storage;
#define FIELDBENCH_STORAGE(N, ROOM)                                                                \
    template <class T> struct alignas(ROOM * sizeof(T)) fieldbench_storage<T, N> {                 \
        union {                                                                                    \
            T lanes[ROOM];                                                                         \
            struct {                                                                               \
                FIELDBENCH_NAMES_##N                                                               \
            };                                                                                     \
        };                                                                                         \
    };
FIELDBENCH_STORAGE(2, 2)
FIELDBENCH_STORAGE(3, 4)
FIELDBENCH_STORAGE(4, 4)
FIELDBENCH_STORAGE(8, 8)
FIELDBENCH_STORAGE(16, 16)

// `.zx` is rewritten as `.fieldbench_swizzle(fieldbench_lanes<2, 0>())`, and `.lo` as
// `.fieldbench_swizzle(fieldbench_lo())`.
template <int... I> struct fieldbench_lanes {};
struct fieldbench_lo {};
struct fieldbench_hi {};
struct fieldbench_even {};
struct fieldbench_odd {};

template <int count, int first, int step, int... I>
struct fieldbench_sequence : fieldbench_sequence<count - 1, first + step, step, I..., first> {};
template <int first, int step, int... I> struct fieldbench_sequence<0, first, step, I...> {
    typedef fieldbench_lanes<I...> type;
};

// The lanes that a name stands for in a vector of N.
template <class Name, int N> struct fieldbench_named;
template <int N, int... I> struct fieldbench_named<fieldbench_lanes<I...>, N> {
    static_assert(((I < N) && ...), "a swizzle names a component that the vector does not have");
    typedef fieldbench_lanes<I...> type;
};
template <int N>
struct fieldbench_named<fieldbench_lo, N> : fieldbench_sequence<(N + 1) / 2, 0, 1> {};
template <int N>
struct fieldbench_named<fieldbench_hi, N> : fieldbench_sequence<(N + 1) / 2, (N + 1) / 2, 1> {};
template <int N>
struct fieldbench_named<fieldbench_even, N> : fieldbench_sequence<(N + 1) / 2, 0, 2> {};
template <int N>
struct fieldbench_named<fieldbench_odd, N> : fieldbench_sequence<(N + 1) / 2, 1, 2> {};

// The first `count` lanes of a literal.
template <class V, int count> struct fieldbench_parts {
    // NVRTC takes `{}` for no constant, since it leaves the union without an active member.
    V value = 0;
    template <class Part> FIELDBENCH_INLINE constexpr auto operator,(Part part) const {
        static_assert(count + fieldbench_width<Part> <= V::size,
                      "a vector literal has too many components");
        fieldbench_parts<V, count + fieldbench_width<Part>> longer{value};
        if constexpr (fieldbench_width<Part> == 1) {
            longer.value.lanes[count] = (typename V::Lane)part;
        } else {
            static_assert(fieldbench_is_same<typename Part::Lane, typename V::Lane>,
                          "a vector within a literal must have the literal's element type");
            FIELDBENCH_EACH_LANE(Part::size) {
                longer.value.lanes[count + i] = part.lanes[i];
            }
        }
        return longer;
    }
};

// The whole operand of a cast to a vector.
template <class V> struct fieldbench_operand {
    V value;
    template <class From>
    FIELDBENCH_INLINE constexpr explicit fieldbench_operand(From from) : value(V::from(from)) {
    }
};

template <class T, int N> struct fieldbench_vector : fieldbench_storage<T, N> {
    typedef T Lane;
    static constexpr int size = N;

    fieldbench_vector() = default;

    // Converts a scalar implicitly, by copying it to every lane. The empty parameter pack makes an
    // explicit cast prefer the next constructor.
    template <class Scalar, class... Nothing,
              fieldbench_if<!__is_class(Scalar) && sizeof...(Nothing) == 0> = 0>
    FIELDBENCH_INLINE constexpr fieldbench_vector(Scalar scalar, Nothing...)
        : fieldbench_storage<T, N>{} {
        // OpenCL widens a bool to -1 and a comparison to 1, and C++ cannot tell them apart.
        static_assert(!fieldbench_is_same<Scalar, bool>,
                      "cast a truth value to int before widening it to a vector");
        FIELDBENCH_EACH_LANE(N) {
            this->lanes[i] = (T)scalar;
        }
    }

    // Refuses a cast that the translation did not rewrite. Its operand may be a list of components,
    // of which C++'s comma operator would keep only the last.
    template <class Scalar, fieldbench_if<!__is_class(Scalar), long> = 0>
    explicit fieldbench_vector(Scalar scalar) {
        static_assert(
            sizeof(Scalar) == 0,
            "on CUDA, write a vector as (type)(a, b, ...) with the type next to its components");
    }

    template <int count>
    FIELDBENCH_INLINE constexpr explicit fieldbench_vector(
        fieldbench_parts<fieldbench_vector, count> parts)
        : fieldbench_vector(count == 1 ? from(parts.value.lanes[0]) : parts.value) {
        static_assert(count == 1 || count == N, "a vector literal has too few components");
    }

    FIELDBENCH_INLINE constexpr explicit fieldbench_vector(
        fieldbench_operand<fieldbench_vector> operand)
        : fieldbench_vector(operand.value) {
    }

    // This takes an initialiser in braces.
    template <class First, class Second, class... Rest>
    FIELDBENCH_INLINE constexpr fieldbench_vector(First first, Second second, Rest... rest)
        : fieldbench_vector(
              ((fieldbench_parts<fieldbench_vector, 0>{}, first, second), ..., rest)) {
    }

    static FIELDBENCH_INLINE constexpr fieldbench_vector from(fieldbench_vector value) {
        return value;
    }

    template <int never = 0> explicit operator bool() const {
        static_assert(never, "on CUDA, a vector cannot be the condition of ?:, so use select");
        return false;
    }

    FIELDBENCH_INLINE T &operator[](long index) {
        return this->lanes[index];
    }
    FIELDBENCH_INLINE const T &operator[](long index) const {
        return this->lanes[index];
    }

    template <class Name> FIELDBENCH_INLINE decltype(auto) fieldbench_swizzle(Name) {
        return place(typename fieldbench_named<Name, N>::type());
    }
    template <class Name> FIELDBENCH_INLINE constexpr auto fieldbench_swizzle(Name) const {
        return value(typename fieldbench_named<Name, N>::type());
    }

  private:
    template <int I> FIELDBENCH_INLINE T &place(fieldbench_lanes<I>) {
        return this->lanes[I];
    }
    template <int... I>
    FIELDBENCH_INLINE const fieldbench_swizzled<T, sizeof...(I)> place(fieldbench_lanes<I...>) {
        return {fieldbench_vector<T, sizeof...(I)>(this->lanes[I]...), {&this->lanes[I]...}};
    }
    template <int I> FIELDBENCH_INLINE constexpr T value(fieldbench_lanes<I>) const {
        return this->lanes[I];
    }
    template <int... I>
    FIELDBENCH_INLINE constexpr fieldbench_vector<T, sizeof...(I)>
    value(fieldbench_lanes<I...>) const {
        return {this->lanes[I]...};
    }
};

// A copy of some lanes, and where they came from. It is always const, so a write that would reach
// only the copy does not compile.
template <class T, int N> struct fieldbench_swizzled : fieldbench_vector<T, N> {
    T *places[N];

    FIELDBENCH_INLINE fieldbench_vector<T, N> operator=(fieldbench_vector<T, N> value) const {
        FIELDBENCH_EACH_LANE(N) {
            *places[i] = value.lanes[i];
        }
        return value;
    }

    template <class Name> FIELDBENCH_INLINE decltype(auto) fieldbench_swizzle(Name name) const {
        if constexpr (N == 3 && (fieldbench_is_same<Name, fieldbench_hi> ||
                                 fieldbench_is_same<Name, fieldbench_odd>)) {
            // A vector of three has no fourth lane to write to, so the result is read-only.
            return (const fieldbench_vector<T, 2>)fieldbench_vector<T, N>::fieldbench_swizzle(name);
        } else {
            return place(typename fieldbench_named<Name, N>::type());
        }
    }

  private:
    template <int I> FIELDBENCH_INLINE T &place(fieldbench_lanes<I>) const {
        return *places[I];
    }
    template <int... I>
    FIELDBENCH_INLINE const fieldbench_swizzled<T, sizeof...(I)>
    place(fieldbench_lanes<I...>) const {
        return {fieldbench_vector<T, sizeof...(I)>(this->lanes[I]...), {places[I]...}};
    }
};

// `(T)(a, b)` is rewritten as `(T)(fieldbench_literal<T>(), a, b)`, and `(T)a` as
// `(T)(fieldbench_through<T>)a`. Neither changes anything unless T is a vector.
template <class T> struct fieldbench_cast {
    typedef void Literal;
    typedef T Through;
};
template <class T, int N> struct fieldbench_cast<fieldbench_vector<T, N>> {
    typedef fieldbench_parts<fieldbench_vector<T, N>, 0> Literal;
    typedef fieldbench_operand<fieldbench_vector<T, N>> Through;
};
template <class T> struct fieldbench_cast<const T> : fieldbench_cast<T> {};
template <class T> using fieldbench_literal = typename fieldbench_cast<T>::Literal;
// In `(T)(U)a`, U is passed too, which proves that it is a type and no list of components.
template <class T, class Next = void>
using fieldbench_through = typename fieldbench_cast<T>::Through;

// A word after a cast may be a macro, so the preprocessor chooses between the two forms by whether
// it starts with a parenthesis.
#define FIELDBENCH_OPERAND(T, ...)                                                                 \
    FIELDBENCH_CHOOSE(FIELDBENCH_PROBE __VA_ARGS__(), FIELDBENCH_WHOLE, )(T, __VA_ARGS__)
#define FIELDBENCH_PROBE(...) , FIELDBENCH_LIST,
#define FIELDBENCH_CHOOSE(...) FIELDBENCH_RESCAN(__VA_ARGS__)
#define FIELDBENCH_RESCAN(...) FIELDBENCH_SECOND(__VA_ARGS__)
#define FIELDBENCH_SECOND(first, second, ...) second
#define FIELDBENCH_WHOLE(T, ...) (fieldbench_through<T>)__VA_ARGS__
#define FIELDBENCH_LIST(T, ...) (fieldbench_literal<T>(), FIELDBENCH_CLOSE __VA_ARGS__
#define FIELDBENCH_CLOSE(...) __VA_ARGS__)

#define FIELDBENCH_EACH_SIZE(APPLY, T) APPLY(T, 2) APPLY(T, 3) APPLY(T, 4) APPLY(T, 8) APPLY(T, 16)
#define FIELDBENCH_TYPE(T, N)                                                                      \
    typedef fieldbench_vector<T, N> T##N;                                                          \
    FIELDBENCH_REINTERPRET(T##N)
#define FIELDBENCH_CHAR_TYPE(T, N)                                                                 \
    typedef fieldbench_vector<fieldbench_char, N> T##N;                                            \
    FIELDBENCH_REINTERPRET(T##N)
FIELDBENCH_EACH_SIZE(FIELDBENCH_CHAR_TYPE, char)
FIELDBENCH_EACH_SIZE(FIELDBENCH_TYPE, uchar)
FIELDBENCH_EACH_SIZE(FIELDBENCH_TYPE, short)
FIELDBENCH_EACH_SIZE(FIELDBENCH_TYPE, ushort)
FIELDBENCH_EACH_SIZE(FIELDBENCH_TYPE, int)
FIELDBENCH_EACH_SIZE(FIELDBENCH_TYPE, uint)
FIELDBENCH_EACH_SIZE(FIELDBENCH_TYPE, long)
FIELDBENCH_EACH_SIZE(FIELDBENCH_TYPE, ulong)
FIELDBENCH_EACH_SIZE(FIELDBENCH_TYPE, float)
FIELDBENCH_EACH_SIZE(FIELDBENCH_TYPE, double)

} // namespace fieldbench_opencl
