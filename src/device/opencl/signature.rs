//! Checks that a user's OpenCL kernels take the arguments that the config gives them.

use std::fmt::Write;

use opencl3::{
    context::Context,
    kernel::{
        CL_KERNEL_ARG_ACCESS_NONE, CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_ADDRESS_PRIVATE,
        Kernel,
    },
    program::Program as ClProgram,
};

use super::build::build;
use crate::{
    Error, Result,
    device::{Backend, DeviceInfo, Element, Parameter, Passing, Program, Signature},
};

/// The scalar types by their size, which is negated for floating point.
const FORMS: [(&str, i32); 11] = [
    ("char", 1),
    ("uchar", 1),
    ("short", 2),
    ("ushort", 2),
    ("int", 4),
    ("uint", 4),
    ("long", 8),
    ("ulong", 8),
    ("half", -2),
    ("float", -4),
    ("double", -8),
];

/// Our headers' names for scalars. They need no second build.
const ALIASES: [(&str, i32); 4] = [("u32", 4), ("i32", 4), ("u64", 8), ("i64", 8)];

/// `built` is the program of `wanted`. An error is an [`Error::Build`] that names the argument.
pub fn check(
    context: &Context,
    device: &DeviceInfo,
    built: &ClProgram,
    wanted: &Program,
) -> Result<()> {
    let Some(signature) = &wanted.signature else { return Ok(()) };
    // The driver gives only the name of a typedef or a structure, so the compiler is asked.
    let mut assertions = Vec::new();
    for name in &signature.kernels {
        let kernel = Kernel::create(built, name).map_err(|_| no_such_kernel(built, name))?;
        let (count, given_count) = (kernel.num_args()?, signature.parameters.len());
        if count as usize != given_count {
            let wrong_count = Signature::wrong_count(name, given_count);
            return Err(Error::Build(format!("{wrong_count}, but {count}")));
        }
        for (index, given) in (0..).zip(&signature.parameters) {
            let declared = kernel.get_arg_type_name(index)?;
            let wrong_kind = signature.wrong_kind(name, index as usize);
            let error = Error::Build(format!("{wrong_kind}; it is declared as `{declared}`"));
            let base = declared.trim_end_matches(['*', ' ']);
            let address_space =
                if given.passing.is_pointer() { given.passing } else { Passing::Value };
            match fits(base, given) {
                _ if passing(&kernel, index)? != Some(address_space) => return Err(error),
                Some(false) => return Err(error),
                Some(true) => {}
                None => assertions.push((assertion(base, given, assertions.len()), error)),
            }
        }
    }
    let holds = |assertions: &str| {
        let text = wanted.source(Backend::OpenCl) + assertions;
        let program = Program::of_user(&text, Signature::default());
        match build(context, device, &Program { options: wanted.options.clone(), ..program }) {
            Err(Error::Build(_)) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    };
    if assertions.is_empty()
        || holds(&String::from_iter(assertions.iter().map(|(text, _)| &**text)))?
    {
        return Ok(());
    }
    assertions
        .into_iter()
        .try_for_each(|(text, error)| if holds(&text)? { Ok(()) } else { Err(error) })
}

fn no_such_kernel(built: &ClProgram, name: &str) -> Error {
    // With no kernels, PoCL's list of their names is an undefined byte.
    let known = match built.get_num_kernels() {
        Ok(1..) => format!("has: {}", built.kernel_names().replace(';', ", ")),
        _ => "has no kernels".into(),
    };
    Error::Build(format!("there is no kernel `{name}`; the source {known}"))
}

/// `None` for an image, which no config can give.
fn passing(kernel: &Kernel, index: u32) -> Result<Option<Passing>> {
    Ok(match kernel.get_arg_address_qualifier(index)? {
        _ if kernel.get_arg_access_qualifier(index)? != CL_KERNEL_ARG_ACCESS_NONE => None,
        CL_KERNEL_ARG_ADDRESS_PRIVATE => Some(Passing::Value),
        CL_KERNEL_ARG_ADDRESS_LOCAL => Some(Passing::Local),
        _ => Some(Passing::Buffer),
    })
}

/// `None` where the name alone does not tell.
fn fits(base: &str, given: &Parameter) -> Option<bool> {
    let form = |name: &str| {
        let name = name.trim_start_matches("unsigned ");
        FORMS.iter().chain(&ALIASES).find(|(known, _)| *known == name).map(|&(_, form)| form)
    };
    let is_value = !given.passing.is_pointer();
    let own = given.element.map(Element::form);
    let stem = base.trim_end_matches(|c: char| c.is_ascii_digit());
    match (form(base), form(stem), given.passing) {
        _ if !is_value && own.is_none() => Some(true),
        (Some(_), _, Passing::Composite(_)) | (None, Some(_), Passing::Value) => Some(false),
        (Some(scalar), ..) => Some(Some(scalar) == own),
        (_, Some(of_vector), _) if own.is_some_and(|own| own != of_vector) => Some(false),
        (_, Some(_), _) if !is_value => Some(true),
        _ if base == "sampler_t" => Some(false),
        // Any buffer can hold structures, or the field elements of our headers.
        _ if !is_value && (["void", "fe"].contains(&base) || base.starts_with("struct ")) => {
            Some(true)
        }
        _ => None,
    }
}

/// OpenCL C that compiles only if the type suits the argument. A scalar must have the argument's
/// form, and anything that is passed by value its size. Every driver's compiler is a Clang.
fn assertion(base: &str, given: &Parameter, number: usize) -> String {
    let mut condition = match (given.passing, given.element) {
        (Passing::Value, Some(element)) => format!("sizeof({base}) == {}", element.bytes()),
        (Passing::Composite(bytes), _) => format!("sizeof({base}) == {bytes}"),
        _ => "1".into(),
    };
    // Without its extension, `half` may be named only behind a pointer.
    let others = FORMS.iter().filter(|&&(name, form)| {
        name != "half" && given.element.is_some_and(|element| element.form() != form)
    });
    for (other, _) in others {
        let test = format!(" && !__builtin_types_compatible_p({base}, {other})");
        let _ = match *other {
            "double" => write!(condition, "\n#ifdef cl_khr_fp64\n{test}\n#endif\n"),
            _ => write!(condition, "{test}"),
        };
    }
    format!("\ntypedef char fieldbench_argument_{number}[{condition} ? 1 : -1];\n")
}
