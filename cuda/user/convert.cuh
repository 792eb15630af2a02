// OpenCL's `convert_` functions, for scalars and vectors.
namespace fieldbench_opencl {

enum fieldbench_rounding { fieldbench_rte, fieldbench_rtz, fieldbench_rtp, fieldbench_rtn };

template <class To, bool saturates, fieldbench_rounding rounding, class From>
FIELDBENCH_INLINE To fieldbench_convert_lane(From from) {
    if constexpr (fieldbench_is_real<To>) {
        return (To)from;
    } else {
        constexpr bool is_signed = (To)-1 < 0;
        constexpr To most = (To)(ULONG_MAX >> (64 - 8 * sizeof(To) + is_signed)), least = (To)~most;
        if constexpr (fieldbench_is_real<From>) {
            From whole = rounding == fieldbench_rte   ? rint(from)
                         : rounding == fieldbench_rtp ? ceil(from)
                         : rounding == fieldbench_rtn ? floor(from)
                                                      : from;
            // `most` may round up to the power of two above it, which is out of range as well.
            return !saturates             ? (To)whole
                   : isnan(whole)         ? 0
                   : whole <= (From)least ? least
                   : whole >= (From)most  ? most
                                          : (To)whole;
        } else if constexpr (saturates) {
            return from < 0                    ? ((long)from < (long)least ? least : (To)from)
                   : (ulong)from > (ulong)most ? most
                                               : (To)from;
        } else {
            return (To)from;
        }
    }
}

template <class To, bool saturates, fieldbench_rounding rounding, class From>
FIELDBENCH_INLINE To fieldbench_convert(From from) {
    static_assert(fieldbench_width<To> == fieldbench_width<From>,
                  "a conversion keeps the number of components");
    if constexpr (fieldbench_width<To> == 1) {
        static_assert(!__is_class(From), "cast a half to float before converting it");
        return fieldbench_convert_lane<To, saturates, rounding>(from);
    } else {
        To result = 0;
        FIELDBENCH_EACH_LANE(To::size) {
            result.lanes[i] =
                fieldbench_convert_lane<typename To::Lane, saturates, rounding>(from.lanes[i]);
        }
        return result;
    }
}

// There are hundreds of these, so the translation declares only those that a file names.
#define FIELDBENCH_CONVERSION(name, To, saturates, rounding)                                       \
    template <class From> FIELDBENCH_INLINE To name(From from) {                                   \
        return fieldbench_convert<To, saturates, rounding>(from);                                  \
    }

} // namespace fieldbench_opencl
