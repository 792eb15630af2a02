//! Our headers, as a user's kernel includes them: `fieldbench/<field, hash or fixnum>.h`.

use std::convert::Infallible;

use strum::VariantNames;

use super::kernel_text::HEADER_FOLDER;
use crate::{
    device::{
        Backend, DeviceInfo, Program,
        includes::{Included, expand},
    },
    ops::{
        field::{Arithmetic, Field},
        hash::{HashKernel, Hasher, Role},
        rescue::Hash,
    },
    runtime::Tuning,
};

/// Replaces each such include with settings for the device, and an embedded file.
pub fn expand_headers(source: &str, device: &DeviceInfo) -> String {
    let mut text = String::new();
    let Ok(()) = expand::<Infallible>(&mut text, "source", source, &mut |path, _| {
        Ok(match path.strip_prefix(HEADER_FOLDER) {
            Some(name) => Included::Lines(header(name.trim_end_matches(".h"), device)),
            None => Included::later(path),
        })
    });
    text
}

fn header(name: &str, device: &DeviceInfo) -> String {
    // A user's work-item has one element.
    let device = &DeviceInfo { vector_lanes: 1, ..device.clone() };
    let (settings, file) = match (name.parse(), name.parse()) {
        (Ok(field), _) => {
            (Arithmetic::tuned(field, device).program("").defines, "cl/field/power.cl")
        }
        (_, Ok(hash)) => {
            let form = HashKernel::tuned(
                (Hasher::rescue(hash), Role::Row),
                (&Tuning::default(), device),
                u64::MAX,
            );
            let form = form.expect("every device can run Rescue");
            (form.define_permutation(Program::new("")).defines, "cl/user/rescue.cl")
        }
        _ if name == "fixnum" => (Default::default(), "cl/user/fixnum.cl"),
        _ => {
            let known = [Field::VARIANTS, Hash::VARIANTS, &["fixnum"]].concat().join(".h, ");
            return format!("#error the headers in {HEADER_FOLDER} are {known}.h");
        }
    };
    let mut text = format!("#ifndef FIELDBENCH_{name}\n#define FIELDBENCH_{name}\n");
    for (setting, value) in settings {
        // These two are the same in every header.
        text += &match ["LANES", "USE_PTX"].contains(&setting.as_str()) {
            true => format!("#if defined({setting}) && {setting} != {value}\n"),
            false => format!("#ifdef {setting}\n"),
        };
        text += &format!(
            "#error {name}.h needs the name {setting} for itself\n#endif\n#define {setting} {value}\n"
        );
    }
    if device.id.backend == Backend::Cuda {
        text += "#include \"cuda/dialect.cuh\"\n";
    }
    text + &format!("#include \"{file}\"\n#endif")
}
