// Lets static assertions compare a kernel's parameters with a config's `args`.
namespace fieldbench_opencl {
struct half;
template <class T, int N> struct fieldbench_vector;
} // namespace fieldbench_opencl

namespace fieldbench {

// A type's size, negated for floating point; 0 for a type of which nothing is known.
template <class T> constexpr int form = 0;
#define FIELDBENCH_FORM(type, sign)                                                                \
    template <> constexpr int form<type> = (sign) * (int)sizeof(type)
#define FIELDBENCH_INTEGERS(type)                                                                  \
    FIELDBENCH_FORM(signed type, 1);                                                               \
    FIELDBENCH_FORM(unsigned type, 1)
FIELDBENCH_FORM(char, 1);
FIELDBENCH_INTEGERS(char);
FIELDBENCH_INTEGERS(short);
FIELDBENCH_INTEGERS(int);
FIELDBENCH_INTEGERS(long);
FIELDBENCH_INTEGERS(long long);
FIELDBENCH_FORM(float, -1);
FIELDBENCH_FORM(double, -1);
template <> constexpr int form<fieldbench_opencl::half> = -2;
template <class T> constexpr int form<const T> = form<T>;
template <class T> constexpr int form<volatile T> = form<T>;
template <class T> constexpr int form<const volatile T> = form<T>;

// The `form` of a vector's element type. For any other type, it is that type's own `form`.
template <class T> constexpr int lane_form = form<T>;
template <class T, int N>
constexpr int lane_form<fieldbench_opencl::fieldbench_vector<T, N>> = form<T>;
#define FIELDBENCH_LANE_FORM(type)                                                                 \
    template <> constexpr int lane_form<type> = form<decltype(type::x)>
#define FIELDBENCH_LANE_FORMS(name)                                                                \
    FIELDBENCH_LANE_FORM(name##1);                                                                 \
    FIELDBENCH_LANE_FORM(name##2);                                                                 \
    FIELDBENCH_LANE_FORM(name##3);                                                                 \
    FIELDBENCH_LANE_FORM(name##4)
FIELDBENCH_LANE_FORMS(char);
FIELDBENCH_LANE_FORMS(uchar);
FIELDBENCH_LANE_FORMS(short);
FIELDBENCH_LANE_FORMS(ushort);
FIELDBENCH_LANE_FORMS(int);
FIELDBENCH_LANE_FORMS(uint);
FIELDBENCH_LANE_FORMS(long);
FIELDBENCH_LANE_FORMS(ulong);
FIELDBENCH_LANE_FORMS(longlong);
FIELDBENCH_LANE_FORMS(ulonglong);
FIELDBENCH_LANE_FORMS(float);
FIELDBENCH_LANE_FORMS(double);
#if __CUDACC_VER_MAJOR__ >= 13
#define FIELDBENCH_ALIGNED_FORMS(name)                                                             \
    FIELDBENCH_LANE_FORM(name##4_16a);                                                             \
    FIELDBENCH_LANE_FORM(name##4_32a)
FIELDBENCH_ALIGNED_FORMS(long);
FIELDBENCH_ALIGNED_FORMS(ulong);
FIELDBENCH_ALIGNED_FORMS(longlong);
FIELDBENCH_ALIGNED_FORMS(ulonglong);
FIELDBENCH_ALIGNED_FORMS(double);
#endif
template <class T> constexpr int lane_form<const T> = lane_form<T>;
template <class T> constexpr int lane_form<volatile T> = lane_form<T>;
template <class T> constexpr int lane_form<const volatile T> = lane_form<T>;

template <class T> struct Parameter {
    static constexpr __device__ bool takes(bool is_pointer, int given) {
        return !is_pointer &&
               (form<T> ? form<T> == given : (int)sizeof(T) == given || (int)sizeof(T) == -given);
    }
};

template <class T> struct Parameter<T *> {
    static constexpr __device__ bool takes(bool is_pointer, int given) {
        return is_pointer && (lane_form<T> == 0 || given == 0 || lane_form<T> == given);
    }
};

template <class... Types> struct Parameters {
    static constexpr int fieldbench_count = sizeof...(Types);

    static constexpr __device__ bool fieldbench_takes(int place, bool is_pointer, int given) {
        int index = 0;
        return (true && ... && (index++ != place || Parameter<Types>::takes(is_pointer, given)));
    }
};

// A missing parameter is an int, so that the assertion on their count is the first error.
template <int place, class List> struct TypeAt {
    typedef int type;
};
template <int place, class First, class... Rest>
struct TypeAt<place, Parameters<First, Rest...>> : TypeAt<place - 1, Parameters<Rest...>> {};
template <class First, class... Rest> struct TypeAt<0, Parameters<First, Rest...>> {
    typedef First type;
};

} // namespace fieldbench

// These names are used after the user's text, so they have a prefix that the user's macros will not
// have.
template <class... Types>
__device__ fieldbench::Parameters<Types...> fieldbench_parameters(void (*)(Types...));
template <int place, class List>
using fieldbench_type_at = typename fieldbench::TypeAt<place, List>::type;
