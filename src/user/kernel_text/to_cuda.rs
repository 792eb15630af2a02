//! Rewrites a user's OpenCL C for CUDA, or says why it cannot.

use std::{borrow::Cow, collections::HashSet, fmt::Write};

use super::{
    passages::{Passage, passages},
    scalar_types,
    subset::{check_packing, is_reserved_in_cuda, obstacle, outside_subset},
    swizzles,
    tokens::{Kind, Token, directive, lines, tokens},
    vector_casts,
    vector_names::VectorNames,
    vector_words,
};
use crate::{
    Error, Result,
    device::{Passing, Signature},
};

/// Holds a CUDA kernel for each of the user's, of the same name.
pub const ENTRY_NAMESPACE: &str = "fieldbench_entry::";

const USER_NAMESPACE: &str = "fieldbench_opencl::fieldbench_user::";

/// The kernels take the offset of each local argument within dynamic shared memory.
pub fn opencl_to_cuda(text: &str, signature: &Signature) -> Result<String> {
    let tokens = tokens(text);
    let mut cuda = String::from("#include \"cuda/user/opencl.cuh\"\n");
    cuda += &vector_words::preamble(&tokens);
    cuda += "namespace fieldbench_opencl::fieldbench_user {\n";
    cuda += &rewrite(&tokens)?;
    cuda += "\n}";
    cuda += &signature.cuda_assertions(USER_NAMESPACE, true);
    for kernel in &signature.kernels {
        check_local_parameters(&tokens, kernel, signature)?;
        cuda += &entry(kernel, signature);
    }
    Ok(cuda)
}

/// Whether a pragma forbids fusing products with sums. NVRTC passes over such pragmas, and has only
/// an option for the whole file.
pub fn forbids_contraction(text: &str) -> bool {
    let forbids = |pragma: &str| {
        let pragma = pragma.to_uppercase();
        pragma.contains("CONTRACT") && pragma.contains("OFF")
    };
    let tokens = tokens(text);
    let mut directives = lines(&tokens).filter_map(directive);
    directives.any(|words| words.starts_with(&["pragma"]) && forbids(&words.concat()))
        || tokens.iter().any(|token| token.text.starts_with('"') && forbids(token.text))
}

fn solid<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = &'a str> + Clone {
    tokens.iter().filter(|token| !token.is_blank()).map(|token| token.text)
}

fn rewrite(tokens: &[Token<'_>]) -> Result<String> {
    check_packing(tokens)?;
    let passages = passages(tokens);
    let mut pieces = rewrite_words(tokens, &Macros::find(&passages))?;
    if tokens.iter().any(|token| vector_words::makes_vector(token.text)) {
        let names = VectorNames::find(&passages);
        swizzles::rewrite(&passages, &names, &mut pieces)?;
        vector_casts::rewrite(&passages, &names, &mut pieces);
    }
    scalar_types::rewrite(&passages, &mut pieces)?;
    Ok(pieces.concat())
}

/// The macros that can hide whether a declaration makes a pointer.
struct Macros<'a> {
    with_parameters: HashSet<&'a str>,
    with_star: HashSet<&'a str>,
}

impl<'a> Macros<'a> {
    fn find(passages: &[Passage<'a>]) -> Self {
        let with_parameters = passages.iter().filter(|body| !body.parameters.is_empty());
        let with_parameters = with_parameters.filter_map(|body| body.name).collect();
        let mut with_star = HashSet::new();
        loop {
            let count = with_star.len();
            for body in &passages[1..] {
                let mut words =
                    body.places().map(|at| body.text(at)).take_while(|&word| word != "[");
                if words.any(|word| word == "*" || with_star.contains(word)) {
                    with_star.extend(body.name);
                }
            }
            if with_star.len() == count {
                return Self { with_parameters, with_star };
            }
        }
    }
}

/// The text for each token.
fn rewrite_words<'a>(tokens: &[Token<'a>], macros: &Macros<'_>) -> Result<Vec<Cow<'a, str>>> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for line in lines(tokens) {
        let words = directive(line);
        let is_kept =
            matches!(words.as_deref(), Some(["pragma" | "line" | "include" | "error", ..]));
        let is_conditional = matches!(words.as_deref(), Some(["if" | "elif", ..]));
        let end = if words.is_some() { start + line.len() } else { tokens.len() };
        for (index, token) in (start..).zip(line) {
            let rest = &tokens[index + 1..end];
            if token.kind == Kind::Word
                && !is_kept
                && let Some(kind) = obstacle(token.text, solid(rest).next() == Some("("))
            {
                return Err(outside_subset(&format!("{kind} `{}`", token.text)));
            }
            let text = match token.text {
                unchanged if is_kept || is_conditional => unchanged,
                "##" => return Err(outside_subset("pasting tokens with `##`")),
                "__kernel" | "kernel" => "__device__ __forceinline__",
                "__global" | "global" | "__private" | "private" | "inline" => "",
                "__constant" | "constant" => "const",
                "__local" | "local" => local_qualifier(&tokens[..index], rest, macros)?,
                "restrict" => "__restrict__",
                "<<" => "<< fieldbench_shift <<",
                ">>" => "<< fieldbench_shift >>",
                "<<=" => "<<= fieldbench_count() =",
                ">>=" => ">>= fieldbench_count() =",
                unchanged => unchanged,
            };
            let is_renamed = !is_kept && is_reserved_in_cuda(token.text);
            pieces.push(if is_renamed { format!("{text}_").into() } else { text.into() });
        }
        start += line.len();
    }
    Ok(pieces)
}

/// `__shared__` where the declaration makes storage, and nothing where it makes a pointer.
fn local_qualifier(
    before: &[Token<'_>],
    rest: &[Token<'_>],
    macros: &Macros<'_>,
) -> Result<&'static str> {
    let unclear = || outside_subset("`__local` in a macro, a typedef or a mixed declaration");
    let mut earlier = before.iter().rev().filter(|token| !token.is_blank()).map(|token| token.text);
    let is_typedef = earlier.clone().take(3).any(|word| word == "typedef");
    if earlier.next() == Some("*") {
        return Err(unclear());
    }
    // For each declarator, whether a `*` comes before its brackets or its initialiser.
    let (mut pointers, mut has_name_ended, mut depth) = (vec![false], false, 0);
    let mut words = solid(rest);
    let closer = loop {
        match words.next() {
            Some(word) if !has_name_ended && macros.with_star.contains(word) => {
                return Err(unclear());
            }
            Some(word) if word == "__attribute__" || macros.with_parameters.contains(word) => {
                let mut depth = 0;
                let count = words
                    .clone()
                    .take_while(|&word| {
                        depth += i32::from(word == "(") - i32::from(word == ")");
                        depth > 0
                    })
                    .count();
                // A `*` among a macro's arguments may be a product or a pointer.
                let stars = words
                    .by_ref()
                    .take(count + usize::from(count > 0))
                    .filter(|&word| word == "*" || macros.with_star.contains(word))
                    .count();
                if stars > 0 && !has_name_ended && word != "__attribute__" {
                    return Err(unclear());
                }
            }
            Some("*") if !has_name_ended => *pointers.last_mut().unwrap_or(&mut false) = true,
            closer @ (None | Some(";" | "{" | ")")) if depth == 0 => break closer,
            None => return Err(unclear()),
            Some(",") if depth == 0 => {
                pointers.push(false);
                has_name_ended = false;
            }
            Some("(") => depth += 1,
            Some("[") => (depth, has_name_ended) = (depth + 1, true),
            Some(")" | "]") => depth -= 1,
            Some("=") => has_name_ended = true,
            Some(_) => {}
        }
    };
    let is_storage = !pointers.contains(&true) && !is_typedef;
    match closer {
        Some(")") if pointers[0] || words.next() == Some("{") => Ok(""),
        Some(";") if is_storage => Ok("__shared__"),
        _ if !pointers.contains(&false) => Ok(""),
        _ => Err(unclear()),
    }
}

/// C++ cannot tell a local pointer from a global one, so the text must.
fn check_local_parameters(tokens: &[Token<'_>], kernel: &str, signature: &Signature) -> Result<()> {
    let words = Vec::from_iter(solid(tokens));
    // An attribute may stand between `void` and the name.
    let is_head = |three: &[&str]| matches!(three, ["void" | ")", name, "("] if *name == kernel);
    let Some(start) = words.windows(3).position(is_head) else {
        return Ok(());
    };
    let list = words[start + 3..].split(|&word| word == ")").next().unwrap_or_default();
    let declared = list.split(|&word| word == ",");
    if list.contains(&"#") || declared.clone().count() != signature.parameters.len() {
        return Ok(());
    }
    for (index, (words, given)) in declared.zip(&signature.parameters).enumerate() {
        let is_local = words.iter().any(|word| ["__local", "local", "LOCAL"].contains(word));
        if is_local != (given.passing == Passing::Local) {
            return Err(Error::Build(signature.wrong_kind(kernel, index)));
        }
    }
    Ok(())
}

fn entry(kernel: &str, signature: &Signature) -> String {
    let list = format!("decltype(fieldbench_parameters(&::{USER_NAMESPACE}{kernel}))");
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    for (index, given) in signature.parameters.iter().enumerate() {
        let name = format!("fieldbench_{index}");
        let own_type = format!("fieldbench_type_at<{index}, {list}>");
        let (kind, argument) = match given.passing {
            Passing::Buffer => ("void *", format!("fieldbench_pointer{{{name}}}")),
            Passing::Local => {
                ("size_t", format!("fieldbench_pointer{{fieldbench_local + {name}}}"))
            }
            // The kernel's own type takes the bytes as they are, and the assertions check its size.
            Passing::Value | Passing::Composite(_) => (&*own_type, name.clone()),
        };
        parameters.push(format!("{kind} {name}"));
        arguments.push(argument);
    }
    let mut text = String::from("namespace fieldbench_entry {\n");
    let (parameters, arguments) = (parameters.join(", "), arguments.join(", "));
    let _ = writeln!(
        text,
        "__global__ void {kernel}({parameters}) {{ ::{USER_NAMESPACE}{kernel}({arguments}); }}\n}}"
    );
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::{Element, Parameter, Program, nvrtc};

    const ANY_BUFFER: Parameter = Parameter { passing: Passing::Buffer, element: None };

    /// The size of each parameter of the kernel that calls `k`.
    fn compile(source: &str, parameters: &[Parameter]) -> Result<Vec<usize>> {
        compile_after("", source, parameters)
    }

    fn compile_after(start: &str, source: &str, parameters: &[Parameter]) -> Result<Vec<usize>> {
        let mut signature = Signature { kernels: vec!["k".into()], parameters: parameters.into() };
        let text = opencl_to_cuda(source, &signature)?;
        signature.kernels[0].insert_str(0, ENTRY_NAMESPACE);
        let text = format!("{start}#include \"cuda/user/signature.cuh\"\n{text}");
        let compiled = nvrtc::compile_all(&[&Program::of_user(&text, signature)], 90).remove(0)?;
        Ok(compiled.parameters.into_values().flatten().collect())
    }

    #[test]
    fn vectors_structures_and_halves_are_passed_by_value() {
        let source = "typedef struct { uint a[3]; } Three;
            kernel void k(global float4 *out, float3 v, Three t, ulong16 wide, half h) {
                *out = (float4)(v, h) + t.a[2] + wide.sF;
            }";
        let composite = |bytes| Parameter { passing: Passing::Composite(bytes), element: None };
        let half = Parameter { passing: Passing::Value, element: Some(Element::F16) };
        let floats = Parameter { element: Some(Element::F32), ..ANY_BUFFER };
        let right = [floats, composite(16), composite(12), composite(128), half];
        assert_eq!(compile(source, &right).unwrap(), [8, 16, 12, 128, 2]);
        let short = Parameter { element: Some(Element::U16), ..half };
        for (index, given) in [(1, composite(12)), (2, composite(16)), (4, short)] {
            let mut wrong = right;
            wrong[index] = given;
            let error = compile(source, &wrong).unwrap_err().to_string();
            assert!(error.contains(&format!("argument {} of 'k'", index + 1)), "{error}");
        }
    }

    #[test]
    fn swizzles_compile_in_a_conditional_and_after_a_literal() {
        let source = "struct Pair { int xy; };
            kernel void k(global int2 *v) {
                int a = v->x, b = v->y;
                v[1] = a ? *v : v->yx;
                v[2] = a ? v->yx : b;
                v[3] = a ? *v >> b : v->yx;
                v[4] = (int2)(a, b).xy;
            }";
        assert_eq!(compile(source, &[ANY_BUFFER]).unwrap(), [8]);
    }

    #[test]
    fn what_would_give_another_result_on_vectors_and_halves_does_not_compile() {
        let macros = "#define CAST (int4)\n#define LOW(v) v.lo\n#define SIZE(v) sizeof(v)\n";
        for (statement, expected) in [
            ("*v = CAST(1, 2, 3, 4);", "with the type next to its components"),
            ("*v = (int4)(1, 2, 3);", "too few components"),
            ("*v = *v > 0 ? *v : -*v;", "use select"),
            ("bool b = v->x; *v = b;", "cast a truth value"),
            ("*v = *v * 0.5f;", "cannot be widened"),
            ("v->x = SIZE(v->xy);", "sizeof cannot take a swizzle"),
            ("v->x = SIZE(v->x < 1);", "sizeof cannot take a comparison"),
            ("LOW(v[0]).x = 1;", "modifiable lvalue"),
            ("v->xy = v->s04;", "does not have"),
            ("v->x = *h * 2;", "cast a half to float"),
            ("v->x += *h;", "cast a half to float"),
            ("*h = sqrt(*h);", "more than one instance"),
        ] {
            let source =
                format!("{macros}kernel void k(global int4 *v, global half *h) {{ {statement} }}");
            let error = compile(&source, &[ANY_BUFFER; 2]).unwrap_err().to_string();
            assert!(error.contains(expected), "{statement} {error}");
        }
    }

    /// NVRTC checks the types and values, since `static_assert` passes through the translation.
    #[test]
    fn scalars_have_the_types_of_opencl_whether_or_not_the_hosts_char_is_signed() {
        let source = r"#define LEAST(a, b) (a < b ? a : b)
            #define BIG 1ULL
            #if LEAST(BIG, 2) != 1
            #error macros must work in conditions
            #endif
            typedef struct { int x; } S;
            __constant char2 NEGATED = -(char2)(1, 2);
            __constant ulong TABLE[] = {0x8000000000008082ULL, 1ULL << 63, LEAST(BIG, 2)};
            void nothing(void) {}
            kernel void k(global char *out, global char4 *v) {
                uchar a = 0x81, b = 2;
                unsigned char byte = 1;
                static_assert(sizeof(clz(*out ? a : b)) == 4 && sizeof(clz(LEAST(a, b))) == 4);
                static_assert(sizeof(b ? a += 1 : b) == 4 && sizeof(b ? nothing(), a : b) == 4);
                static_assert(sizeof(select(a < b, 2, 1)) == 4 && sizeof(as_uint(!a)) == 4);
                static_assert(sizeof(v->x) == 1 && sizeof(out[a < b]) == 1 && sizeof(TABLE)[0] == 8);
                static_assert((0x123456789abcdef0UL * 0x9e3779b97f4a7c15ULL) >> 96 == 0xb403f44);
                static_assert((1ULL << 100) >> 99 == 2 && -1LL < 0 && sizeof(1UL) == 8);
                static_assert((char)200 == -56 && '\xff' == -1 && sizeof('a') == 4);
                static_assert(sizeof(clz(*out)) == 1 && sizeof(abs(as_char(a))) == 1);
                ulong word = rotate(TABLE[*out], 1ULL) ^ 5ULL;
                ulong2 pair = (ulong2)(1ULL, word) * (ulong2)3ULL;
                out[1] = pair.y >> 7ULL;
                S s = {1}, t = a ? s : s;
                global char *p = a ? 0 : out, *q = b ? out : 0;
                a ? nothing() : (void)0;
                byte = a ?
                #ifdef BIG
                    b :
                #else
                    a :
                #endif
                    NEGATED.x;
                a == b ? byte += 1 : b;
                *v = a ? *v < (char4)'a' : convert_char4_sat((int4)(t.x, upsample(*p, a), *q, byte));
            }";
        for start in ["", "#define FIELDBENCH_HOST_CHAR unsigned char\n"] {
            assert_eq!(compile_after(start, source, &[ANY_BUFFER; 2]).unwrap(), [8, 8]);
        }
    }

    #[test]
    fn local_is_shared_on_storage_and_nothing_on_pointers() {
        for (source, expected) in [
            ("__local uint a[2 * N], b;", "__shared__ uint a[2 * N], b;"),
            ("local int *p = a + 2 * i, *q;", " int *p = a + 2 * i, *q;"),
            ("__local int (*rows)[4];", " int (*rows)[4];"),
            ("void f(__local int a[], int *b) {", "void f( int a[], int *b) {"),
            ("x = (__local int *)y;", "x = ( int *)y;"),
            (
                "__local int __attribute__((aligned(2 * 8))) a[4];",
                "__shared__ int __attribute__((aligned(2 * 8))) a[4];",
            ),
            ("#define A(n) n[4]\nlocal int A(a);", "#define A(n) n[4]\n__shared__ int A(a);"),
            ("// __local uint4\n", "// __local uint4\n"),
        ] {
            assert_eq!(rewrite(&tokens(source)).unwrap(), expected);
        }
    }

    #[test]
    fn fields_and_parentheses_that_belong_to_no_vector_are_left_alone() {
        for source in [
            "p.seed = p.lo + (f)(a, b);",
            "uint4 v; struct P { uint lo, seed; } p; x = p.lo + q->seed + v.x + v.sA;",
            "uint4 v; typedef struct { uint lo; } P; P f(P v) { return (P){.lo = v.lo}; }",
            "uint4 __attribute__((aligned(32))) packed;",
            "uint4 v; x = f(uint4) * n; while (i-->lo) {}",
            "uint4 v;\n#define GET(v, xy) v.xy\n#define APPLY(a, op, b) (a) op (b)\n",
        ] {
            assert_eq!(rewrite(&tokens(source)).unwrap(), source);
        }
    }

    #[test]
    fn what_could_mean_something_else_is_refused() {
        for source in [
            "x = (half4)(1, 2, 3, 4);",
            "x = as_half2(y);",
            "struct __attribute__((aligned(2), packed)) S { char c; uint4 v; };",
            "#pragma pack(1)\nstruct S { char c; half h; };",
            "x = convert_float4_rtz(y);",
            "x = convert_half(y);",
            "uint4 v; x = sizeof v.xy;",
            "uint4 v; x = sizeof(v).xy;",
            "x = sizeof !y;",
            "uint4 v; x = __alignof__(v.xy);",
            "#define V(n) uint##n\n",
            "__local int a[4], *p;",
            "#define SHARED __local\nSHARED int a[4];",
            "typedef __local int row[4];",
            "#define P int *\n__local P p;",
            "#define ARRAY(type, name, length) type name[length]\n__local ARRAY(uint, a, 2 * 32);",
            "#define POINTER(name) int *name\n#define P POINTER(p)\n__local P;",
            "unsigned long long x;",
            "DECLARE(__local int a[4]);",
            "y = cross(a, b);",
            "#ifdef __OPENCL_VERSION__\n",
        ] {
            assert!(matches!(rewrite(&tokens(source)), Err(Error::Unsupported(_))), "{source}");
        }
        assert!(rewrite(&tokens("uint cross = length, int24;")).is_ok());
    }
}
