// Lets static assertions compare a kernel's parameters with a config's `args`.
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
template <class T> constexpr int form<const T> = form<T>;
template <class T> constexpr int form<volatile T> = form<T>;
template <class T> constexpr int form<const volatile T> = form<T>;

template <class T> struct Parameter {
    static constexpr __device__ bool takes(bool is_pointer, int given) {
        return !is_pointer &&
               (form<T> ? form<T> == given : (int)sizeof(T) == given || (int)sizeof(T) == -given);
    }
};

template <class T> struct Parameter<T *> {
    static constexpr __device__ bool takes(bool is_pointer, int given) {
        return is_pointer && (form<T> == 0 || given == 0 || form<T> == given);
    }
};

template <class... Types> struct Parameters {
    static constexpr int fieldbench_count = sizeof...(Types);

    static constexpr __device__ bool fieldbench_takes(int place, bool is_pointer, int given) {
        int index = 0;
        return (true && ... && (index++ != place || Parameter<Types>::takes(is_pointer, given)));
    }
};

} // namespace fieldbench

// These names are used after the user's text, so they have a prefix that the user's macros will not
// have.
template <class... Types>
__device__ fieldbench::Parameters<Types...> fieldbench_parameters(void (*)(Types...));
