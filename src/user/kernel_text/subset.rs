//! The words of OpenCL C that have no equal on CUDA.

use super::{
    tokens::{Token, directive, lines},
    vector_words::{declaration, is_built_in, makes_vector, vector_of},
};
use crate::{Error, Result};

const PREFIXES: &str = "convert_ vload vstore native_ half_ async_work_group sub_group_ \
    get_sub_group work_group_reduce work_group_scan work_group_broadcast read_image write_image \
    get_image_ image1d_ image2d_ image3d_ cl_khr_ cl_nv_ cl_amd_ cl_intel_ CL_VERSION_ __OPENCL_ \
    __opencl_ __builtin_ __CUDA __NV FLT_ DBL_ M_PI M_SQRT M_LOG M_LN M_1_PI M_2_";

const WORDS: &str = "sampler_t event_t printf prefetch wait_group_events vec_step \
    ext_vector_type vector_size opencl_unroll_hint endian __ENDIAN_LITTLE__ __IMAGE_SUPPORT__ \
    read_mem_fence write_mem_fence __int128 asm __asm__ typeof _Bool MAXFLOAT HUGE_VALF HUGE_VAL \
    INFINITY NAN M_E M_E_F";

/// These are also common names of variables, so they count only where they are called.
const FUNCTIONS: &str = "acospi asinpi atanpi atan2pi tanpi fract frexp ilogb lgamma lgamma_r \
    logb maxmag minmag modf nan nextafter pown powr remquo rootn sincos degrees radians mix step \
    smoothstep sign cross distance length normalize fast_distance fast_length fast_normalize \
    isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isnormal \
    isordered isunordered signbit";

pub fn outside_subset(what: &str) -> Error {
    Error::Unsupported(format!("{what} is outside the part of OpenCL C that runs on CUDA"))
}

/// What kind of thing the word is, if it lies outside the subset.
pub fn obstacle(word: &str, is_called: bool) -> Option<&'static str> {
    let is_in = |list: &str| list.split(' ').any(|known| known == word);
    match () {
        () if vector_of(word.trim_start_matches("as_")) == Some("half") => Some("the vector type"),
        () if is_built_in(word) || declaration(word).is_some() => None,
        () if is_called && is_in(FUNCTIONS) => Some("the function"),
        () if is_in(WORDS) || PREFIXES.split(' ').any(|prefix| word.starts_with(prefix)) => {
            Some("the word")
        }
        () => None,
    }
}

/// Vectors and halves are classes in C++, which packing may leave aligned.
pub fn check_packing(tokens: &[Token<'_>]) -> Result<()> {
    let words =
        Vec::from_iter(tokens.iter().filter(|token| !token.is_blank()).map(|token| token.text));
    let is_packed = |rest: &[&str]| {
        let mut depth = 0;
        let mut attribute = rest.iter().take_while(|&&word| {
            depth += i32::from(word == "(") - i32::from(word == ")");
            depth > 0
        });
        attribute.any(|word| word.trim_matches('_') == "packed")
    };
    let is_pragma = |words: Vec<&str>| words.starts_with(&["pragma", "pack"]);
    if words.iter().any(|&word| word == "half" || makes_vector(word))
        && (words.split(|&word| word == "__attribute__").skip(1).any(is_packed)
            || lines(tokens).filter_map(directive).any(is_pragma))
    {
        return Err(outside_subset("a `packed` structure beside vectors or halves"));
    }
    Ok(())
}

/// Names that are free in C, and taken in C++ or by NVRTC's macros.
pub fn is_reserved_in_cuda(word: &str) -> bool {
    let reserved = "and and_eq bitand bitor catch class compl constexpr decltype delete explicit \
        export friend mutable namespace new noexcept not not_eq nullptr operator or or_eq protected \
        public template this throw try typeid typename using virtual xor xor_eq assert";
    reserved.split(' ').any(|known| known == word)
}
