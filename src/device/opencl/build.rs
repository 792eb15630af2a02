//! Builds an OpenCL program, or takes it from the cache.

use opencl3::{
    context::Context,
    error_codes::{CL_INVALID_BUILD_OPTIONS, ClError},
    program::Program as ClProgram,
};

use crate::{
    Error, Result,
    device::{Backend, DeviceInfo, Program, cache},
};

pub fn build(context: &Context, device: &DeviceInfo, wanted: &Program) -> Result<ClProgram> {
    let has_standard = wanted.options.iter().any(|option| option.starts_with("-cl-std="));
    let standard = (!has_standard).then_some("-cl-std=CL1.2");
    let options = standard.into_iter().chain(wanted.options.iter().map(String::as_str));
    let (source, mut options) = (wanted.source(Backend::OpenCl), Vec::from_iter(options).join(" "));
    match (wanted.max_registers, device.compute_capability) {
        (Some(limit), Some(_)) => options += &format!(" -cl-nv-maxrregcount={limit}"),
        // PoCL would print a count of its warnings, such as those on the ABI of long vectors.
        _ if device.is_processor => options += " -w",
        _ => {}
    }
    // Only a program that is built from source tells its kernels' arguments.
    if wanted.signature.is_some() {
        return from_source(context, device, &source, &(options + " -cl-kernel-arg-info"));
    }
    let entry = cache::Entry::new(&[&source, &options, &device.name, &device.driver]);
    if let Some(binary) = entry.read()
        && let Ok(program) = ClProgram::create_and_build_from_binary(context, &[&binary], &options)
    {
        return Ok(program);
    }
    let program = from_source(context, device, &source, &options)?;
    // To give out a binary, PoCL would compile every kernel once more. It has a cache of its own.
    if !device.is_processor {
        entry.write(&program.get_binaries()?[0]);
    }
    Ok(program)
}

fn from_source(
    context: &Context,
    device: &DeviceInfo,
    source: &str,
    options: &str,
) -> Result<ClProgram> {
    let mut program = ClProgram::create_from_source(context, source)?;
    match program.build(context.devices(), options) {
        Ok(()) => return Ok(program),
        Err(ClError(CL_INVALID_BUILD_OPTIONS)) => {
            return Err(Error::Build(format!("the compiler does not take the options {options}")));
        }
        Err(_) => {}
    }
    cache::check_driver_cache(device)?;
    Err(Error::Build(with_own_places(&program.get_build_log(context.default_device())?, source)))
}

/// NVIDIA's compiler passes over `#line`, and counts the lines of the whole text.
fn with_own_places(log: &str, source: &str) -> String {
    let placed = |line: &str| {
        let (number, message) = line.strip_prefix("<kernel>:")?.split_once(':')?;
        let before =
            Vec::from_iter(source.lines().take(number.parse::<usize>().ok()?.checked_sub(1)?));
        let (distance, mark) = before
            .iter()
            .rev()
            .enumerate()
            .find_map(|(distance, line)| Some((distance, line.strip_prefix("#line ")?)))?;
        let (first, file) = mark.split_once(' ')?;
        Some(format!(
            "{}:{}:{message}",
            file.trim_matches('"'),
            first.parse::<usize>().ok()? + distance
        ))
    };
    log.lines().map(|line| placed(line).unwrap_or(line.into()) + "\n").collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_of_the_whole_text_becomes_a_line_of_its_file() {
        let source = "#define A 1\n#line 7 \"a.cl\"\nfine\nbad\n";
        assert_eq!(
            super::with_own_places("<kernel>:4:2: error\nbad", source),
            "a.cl:8:2: error\nbad\n"
        );
    }
}
