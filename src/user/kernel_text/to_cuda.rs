//! Rewrites a user's OpenCL C for CUDA, or says why it cannot.

use std::{collections::HashSet, fmt::Write};

use super::{
    subset::{is_reserved_in_cuda, obstacle},
    tokens::{Kind, Token, directive, lines, tokens},
};
use crate::{
    Error, Result,
    device::{Element, Passing, Signature},
};

/// Holds a CUDA kernel for each of the user's, of the same name.
pub const ENTRY_NAMESPACE: &str = "fieldbench_entry::";

const USER_NAMESPACE: &str = "fieldbench_opencl::fieldbench_user::";

fn outside_subset(what: &str) -> Error {
    Error::Unsupported(format!("{what} is outside the part of OpenCL C that runs on CUDA"))
}

/// The kernels take the offset of each local argument within dynamic shared memory.
pub fn opencl_to_cuda(text: &str, signature: &Signature) -> Result<String> {
    let tokens = tokens(text);
    let mut cuda = String::from(
        "#include \"cuda/user/opencl.cuh\"\nnamespace fieldbench_opencl::fieldbench_user {\n",
    );
    cuda += &rewrite(&tokens)?;
    cuda += "\n}";
    cuda += &signature.cuda_assertions(USER_NAMESPACE, true);
    for kernel in &signature.kernels {
        check_local_parameters(&tokens, kernel, signature)?;
        cuda += &entry(kernel, signature);
    }
    Ok(cuda)
}

fn solid<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = &'a str> + Clone {
    tokens.iter().filter(|token| !token.is_blank()).map(|token| token.text)
}

fn rewrite(tokens: &[Token<'_>]) -> Result<String> {
    let definitions = Vec::from_iter(lines(tokens).filter_map(directive));
    let pointer_macros = definitions.iter().filter_map(|words| match words[..] {
        ["define", name, .., "*"] => Some(name),
        _ => None,
    });
    let pointer_macros = HashSet::from_iter(pointer_macros);
    let (mut text, mut start) = (String::new(), 0);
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
            text += match token.text {
                unchanged if is_kept || is_conditional => unchanged,
                "##" => return Err(outside_subset("pasting tokens with `##`")),
                "__kernel" | "kernel" => "__device__ __forceinline__",
                "__global" | "global" | "__private" | "private" | "inline" => "",
                "__constant" | "constant" => "const",
                "__local" | "local" => local_qualifier(&tokens[..index], rest, &pointer_macros)?,
                "restrict" => "__restrict__",
                "<<" => "<< fieldbench_shift <<",
                ">>" => "<< fieldbench_shift >>",
                "<<=" => "<<= fieldbench_count() =",
                ">>=" => ">>= fieldbench_count() =",
                unchanged => unchanged,
            };
            if !is_kept && is_reserved_in_cuda(token.text) {
                text.push('_');
            }
        }
        start += line.len();
    }
    Ok(text)
}

/// `__shared__` where the declaration makes storage, and nothing where it makes a pointer.
fn local_qualifier(
    before: &[Token<'_>],
    rest: &[Token<'_>],
    pointer_macros: &HashSet<&str>,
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
            Some(word) if pointer_macros.contains(word) => return Err(unclear()),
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
    let Some(start) = words.windows(3).position(|three| three == ["void", kernel, "("]) else {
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
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    for (index, given) in signature.parameters.iter().enumerate() {
        let name = format!("fieldbench_{index}");
        let (kind, argument) = match (given.passing, given.element) {
            (Passing::Buffer, _) => ("void *", format!("fieldbench_pointer{{{name}}}")),
            (Passing::Local, _) => {
                ("size_t", format!("fieldbench_pointer{{fieldbench_local + {name}}}"))
            }
            (_, Some(Element::F32)) => ("float", name.clone()),
            (_, Some(Element::F64)) => ("double", name.clone()),
            (_, element) => {
                let bytes = element.map_or(1, Element::bytes);
                (["char", "short", "int", "long"][bytes.ilog2() as usize], name.clone())
            }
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

    #[test]
    fn local_is_shared_on_storage_and_nothing_on_pointers() {
        for (source, expected) in [
            ("__local uint a[2 * N], b;", "__shared__ uint a[2 * N], b;"),
            ("local int *p = a + 2 * i, *q;", " int *p = a + 2 * i, *q;"),
            ("__local int (*rows)[4];", " int (*rows)[4];"),
            ("void f(__local int a[], int *b) {", "void f( int a[], int *b) {"),
            ("x = (__local int *)y;", "x = ( int *)y;"),
            ("// __local uint4\n", "// __local uint4\n"),
        ] {
            assert_eq!(rewrite(&tokens(source)).unwrap(), expected);
        }
    }

    #[test]
    fn what_could_mean_something_else_is_refused() {
        for source in [
            "x = (uint4)(1, 2, 3, 4);",
            "#define V(n) uint##n\n",
            "__local int a[4], *p;",
            "#define SHARED __local\nSHARED int a[4];",
            "typedef __local int row[4];",
            "#define P int *\n__local P p;",
            "DECLARE(__local int a[4]);",
            "y = dot(a, b);",
            "#ifdef __OPENCL_VERSION__\n",
        ] {
            assert!(matches!(rewrite(&tokens(source)), Err(Error::Unsupported(_))), "{source}");
        }
        assert!(rewrite(&tokens("uint dot = length, int24;")).is_ok());
    }
}
