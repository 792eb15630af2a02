//! Checks what a user's kernel left in its buffers.

use bytemuck::pod_read_unaligned;
use rayon::prelude::*;

use super::{
    argument::Fill,
    instance::{Buffer, Instance},
};
use crate::{
    Block, Result,
    block::POISON,
    device::{DeviceInfo, Element, Plan},
    error::About,
    results::Verified,
    workloads::{Finding, Judge, Tuning},
};

/// The relative tolerances for a config that states none.
const F32_TOLERANCE: f64 = 1e-5;
const F64_TOLERANCE: f64 = 1e-12;

fn is_poison(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == POISON)
}

fn float(bytes: &[u8]) -> f64 {
    if bytes.len() == 4 {
        pod_read_unaligned::<f32>(bytes).into()
    } else {
        pod_read_unaligned(bytes)
    }
}

fn shown(bytes: &[u8], element: Element) -> String {
    let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let spare_bits = 64 - 8 * bytes.len();
    match element {
        Element::F32 => format!("{:?}", float(bytes) as f32),
        Element::F64 => format!("{:?}", float(bytes)),
        _ if element.is_signed() => ((word as i64) << spare_bits >> spare_bits).to_string(),
        _ => word.to_string(),
    }
}

impl Instance {
    fn check_guards(&self, before: &[u8], after: &[u8], culprit: &str) -> Result<(), String> {
        for buffer in &self.buffers {
            let guarded = Self::guarded(buffer);
            let sides = [
                (buffer.bytes.end..guarded.end, "past the end"),
                (guarded.start..buffer.bytes.start, "before the start"),
            ];
            if let Some((_, side)) =
                sides.iter().find(|(guard, _)| before[guard.clone()] != after[guard.clone()])
            {
                return Err(format!("{culprit} wrote {side} of argument {}", buffer.argument + 1));
            }
        }
        Ok(())
    }

    fn compare(&self, buffer: &Buffer, got: &[u8], wanted: &[u8]) -> Result<(), String> {
        if got == wanted {
            return Ok(());
        }
        let (declared, number) = (&self.custom.declared, buffer.argument + 1);
        let element = declared.args[buffer.argument].element;
        let relative = declared.tolerance.unwrap_or(if element == Element::F32 {
            F32_TOLERANCE
        } else {
            F64_TOLERANCE
        });
        let absolute = declared.absolute_tolerance.unwrap_or(0.0);
        let is_unwritten = |bytes| buffer.fill == Fill::Poison && is_poison(bytes);
        let is_close = |a: f64, b: f64| {
            a == b
                || a.is_nan() && b.is_nan()
                || b.is_finite() && (a - b).abs() <= absolute + relative * b.abs()
        };
        let size = element.bytes();
        let pairs = got.par_chunks(size).zip(wanted.par_chunks(size)).with_min_len(1 << 12);
        // Poison is a tiny float, which a tolerance would take for 0.
        let differs = |(a, b)| {
            a != b && (!element.is_float() || is_unwritten(a) || !is_close(float(a), float(b)))
        };
        let Some(index) = pairs.position_first(differs) else { return Ok(()) };
        let [got, wanted] = [got, wanted].map(|bytes| &bytes[index * size..][..size]);
        let fault = match () {
            () if is_unwritten(got) => "was not written".into(),
            () if element.is_float() => format!(
                "is {}, not {} within the tolerance",
                shown(got, element),
                shown(wanted, element)
            ),
            () => format!("is {}, not {}", shown(got, element), shown(wanted, element)),
        };
        Err(format!("element {index} of argument {number} {fault}"))
    }
}

impl Judge for Instance {
    fn verdict(
        &self,
        inputs: &[&[u8]],
        output: &[u8],
        expected: Option<&[u8]>,
    ) -> Result<Finding, String> {
        self.check_guards(inputs[0], output, "the kernel")?;
        expected.map_or(Ok(()), |expected| {
            self.check_guards(inputs[0], expected, "the reference kernel")
        })?;
        let (mut outputs, mut compared) = (0, 0);
        for buffer in &self.buffers {
            let (argument, got) =
                (&self.custom.declared.args[buffer.argument], &output[buffer.bytes.clone()]);
            if !argument.is_output() {
                continue;
            }
            outputs += 1;
            if let Some(name) = &argument.expected {
                let mut wanted = vec![0; got.len()];
                self.custom.files[name]
                    .read(&mut wanted)
                    .map_err(|error| format!("{name}: {error}"))?;
                self.compare(buffer, got, &wanted)?;
            } else if let Some(expected) = expected {
                self.compare(buffer, got, &expected[buffer.bytes.clone()])?;
            }
            // A few right bytes can look like poison.
            if buffer.fill == Fill::Poison
                && got.len() >= 4
                && argument.expected.is_none()
                && is_poison(got)
            {
                return Err(format!("argument {} was not written", buffer.argument + 1));
            }
            compared += usize::from(argument.expected.is_some() || expected.is_some());
        }
        let verified =
            if outputs > 0 && compared == outputs { Verified::Full } else { Verified::None };
        Ok(Finding { verified, figures: Vec::new() })
    }

    fn reference_plan(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Option<Plan>> {
        self.custom
            .declared
            .reference
            .as_ref()
            .map(|kernel| self.plan_for(kernel, tuning, device))
            .transpose()
    }

    fn read_files(&self, inputs: &mut [Block]) -> Result<()> {
        for buffer in &self.buffers {
            if let Fill::File(name) = &buffer.fill {
                self.custom.files[name].read(&mut inputs[0][buffer.bytes.clone()]).about(name)?;
            }
        }
        Ok(())
    }

    fn input_key(&self) -> String {
        format!("{:?}", self.buffers)
    }
}
