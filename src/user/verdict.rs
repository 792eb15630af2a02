//! Checks what a user's kernel left in its memory, and advises on what is wrong.

use super::{
    Answer, Tolerance,
    comparison::Comparison,
    instance::{Buffer, Instance, Role},
};
use crate::{block::POISONS, case::Verified, device::Element};

impl Instance {
    pub fn tolerance(&self, element: Element) -> Tolerance {
        let declared = &self.custom.declared;
        Tolerance {
            absolute: declared.absolute_tolerance.unwrap_or(0.0),
            relative: declared.tolerance.or(element.default_tolerance()).unwrap_or(0.0),
        }
    }

    /// For a run that started from this poison.
    pub(super) fn comparison(&self, buffer: &Buffer, poison: u8, is_partial: bool) -> Comparison {
        Comparison {
            element: buffer.element,
            tolerance: self.tolerance(buffer.element),
            poison: buffer.is_poisoned().then_some(poison),
            unknown: is_partial.then_some(POISONS[0]),
        }
    }

    /// Whether the kernel may change the buffer.
    pub fn may_change(buffer: &Buffer, answer: &Answer) -> bool {
        buffer.role != Role::Input || answer.changed_inputs.contains(&buffer.counterpart)
    }

    /// Names the first guard that differs between the memory at the `start` and at the `end`.
    pub fn changed_guard(&self, start: &[u8], end: &[u8]) -> Option<String> {
        self.buffers.iter().find_map(|buffer| {
            let (guarded, size) = (buffer.guarded(), buffer.element.bytes() as isize);
            let mut guards =
                (buffer.bytes.end..guarded.end).chain(guarded.start..buffer.bytes.start);
            let place = guards.find(|&place| start[place] != end[place])?;
            let index = (place as isize - buffer.bytes.start as isize).div_euclid(size);
            let side = if index < 0 { "before the start" } else { "past the end" };
            Some(format!("wrote {side} of {}, at element {index}", buffer.name))
        })
    }

    /// Names a write outside the buffers that the kernel may change.
    pub fn stray_write(&self, answer: &Answer, start: &[u8], end: &[u8]) -> Option<String> {
        let guard = self.changed_guard(start, end).map(|fault| format!("the kernel {fault}"));
        let mut inputs = self.buffers.iter().filter(|buffer| !Self::may_change(buffer, answer));
        guard.or_else(|| {
            inputs.find_map(|buffer| {
                let [start, end] = [start, end].map(|all| all[buffer.bytes.clone()].chunks(buffer.element.bytes()));
                let mut changed = start.zip(end).enumerate().filter(|(_, (old, new))| old != new);
                let (first, _) = changed.next()?;
                Some(format!(
                    "the kernel wrote to {}, which is an input: {} of its elements changed, the first \
                     at {first}. If that is meant, give the buffer `in_place = true`",
                    buffer.name,
                    1 + changed.count()
                ))
            })
        })
    }

    /// Compares each output that has a right answer, after a run that started from this poison.
    pub fn mismatch(&self, answer: &Answer, memory: &[u8], poison: u8) -> Option<String> {
        self.outputs().enumerate().find_map(|(index, buffer)| {
            let right = answer.output(index)?;
            let comparison = self.comparison(buffer, poison, right.is_partial);
            let mut text =
                comparison.mismatch(&buffer.name, &memory[buffer.bytes.clone()], &right.bytes)?;
            let advice = [self.advice_on_defines(), self.custom.advice_on_launch()];
            let advice = advice.into_iter().flatten().filter(|_| !right.is_from_config);
            advice.for_each(|advice| text += &format!(". {advice}"));
            right.doubt.iter().for_each(|doubt| text += &format!(". Also, {doubt}"));
            Some(text)
        })
    }

    /// The note for a case that matches the answer, if there is anything to warn of.
    pub fn remark(&self, answer: &Answer) -> Option<String> {
        let doubt = answer.doubt().map(|doubt| {
            self.custom
                .advice_on_launch()
                .map_or(doubt.into(), |advice| format!("{doubt}. {advice}"))
        });
        let changed = self
            .buffers
            .iter()
            .filter(|buffer| buffer.role == Role::Input && Self::may_change(buffer, answer));
        let unchecked = changed.map(|buffer| {
            format!(
                "the reference changes {}, which is not checked; give it `output = true` and a `fill` to \
                 check it, or else `in_place = true`",
                buffer.name
            )
        });
        let remarks =
            Vec::from_iter(doubt.into_iter().chain(unchecked).chain(answer.remarks.clone()));
        (!remarks.is_empty()).then(|| remarks.join("; "))
    }

    /// For a case whose defines are not the reference's.
    fn advice_on_defines(&self) -> Option<String> {
        let reference =
            self.custom.declared.reference.as_ref().filter(|own| own.program().is_none())?;
        if let Some(constraint) = &self.constraint_against_reference {
            return Some(format!(
                "The reference has the first value of each define and of `work_group_size`, and those break \
                 the constraint `{constraint}`. Put values that meet it first, or give the reference its own"
            ));
        }
        let differing = reference
            .defines
            .iter()
            .filter(|&(name, value)| self.macros.get(name).is_some_and(|own| own != value));
        let differing = Vec::from_iter(differing.map(|(name, value)| format!("{name}={value}")));
        (!differing.is_empty()).then(|| {
            format!(
                "The reference has {}. If a macro is meant to change the answer, move it from \
                 `defines` to `parameters`",
                differing.join(" ")
            )
        })
    }

    /// The value of `verified` for a case that matches the answer.
    pub fn verified(&self, answer: &Answer) -> Verified {
        let outputs = (0..self.outputs().count()).map(|index| answer.output(index));
        let outputs = outputs.map(|right| right.filter(|right| right.doubt.is_none()));
        match outputs.collect::<Option<Vec<_>>>().as_deref() {
            None | Some([]) => Verified::None,
            Some(outputs)
                if outputs.iter().any(|right| !right.is_from_config)
                    && self.calls.iter().any(|call| self.custom.is_reference(&call.kernel)) =>
            {
                Verified::Consistent
            }
            Some(_) => Verified::Full,
        }
    }
}
