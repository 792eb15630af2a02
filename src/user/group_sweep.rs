//! The default work-group sizes, as far as a kernel's attributes allow them.

use super::{
    Custom, Reference, SourceList, compiler_options,
    kernel_text::{GroupAttribute, GroupLimit, group_attribute},
    macros::{follows_group, resolved},
    step::StepView,
};
use crate::{
    case::Workload,
    device::DeviceInfo,
    runtime::{Settings, Tuning, Value},
};

impl Custom {
    /// The strictest attribute of the steps that take the case's size.
    fn attribute(
        &self,
        list: &SourceList,
        steps: &[StepView<'_>],
        macros: &Settings,
    ) -> GroupAttribute {
        let (source, mut all) = (self.text_of(list), GroupAttribute::default());
        let swept = steps.iter().filter(|step| step.work_group_size.is_empty());
        for step in swept.filter(|_| source.has_group_attribute) {
            let own = group_attribute(&source.text, &step.kernel, macros);
            all.names.extend(own.names);
            all.limit = all.limit.into_iter().chain(own.limit).min_by_key(|limit| match limit {
                GroupLimit::Exactly(_) => 0,
                GroupLimit::AtMost(most) => *most,
            });
        }
        all
    }

    /// Whether any launch takes the case's work-group size.
    pub fn has_swept_step(&self) -> bool {
        let steps = &self.declared.steps;
        steps.is_empty() || steps.iter().any(|step| step.work_group_size.is_empty())
    }

    /// Whether its source has any such attribute.
    pub fn limits_group_size(&self) -> bool {
        self.text_of(&self.source).has_group_attribute
    }

    /// The sizes to try with this tuning's other keys, and the names of the keys that they depend on.
    pub fn group_sizes(
        &self,
        settings: &Settings,
        tuning: &Tuning,
        device: &DeviceInfo,
    ) -> (Vec<Value>, Vec<String>) {
        let mut sweep = self.group_sweep(settings, device);
        let Some(Ok(mut case)) =
            self.limits_group_size().then(|| self.invocation(settings, tuning))
        else {
            return (sweep, Vec::new());
        };
        // A macro that depends on the work-group size is left unexpanded, so an attribute that uses
        // it sets no limit.
        for (_, value) in case.macros.0.iter_mut().filter(|(_, value)| !follows_group(value)) {
            *value = resolved(value, [1; 3], &case.keys);
        }
        case.macros.0.extend(compiler_options::macros(&case.compiler_options));
        let GroupAttribute { limit, mut names } =
            self.attribute(&self.source, &case.steps, &case.macros);
        match limit {
            None => {}
            Some(GroupLimit::Exactly(shape)) => sweep = vec![Value::from_sides(&shape)],
            Some(GroupLimit::AtMost(most)) => {
                let size = |value: &Value| value.shape().map_or(1, |sides| sides.iter().product());
                sweep.retain(|value| size(value) <= most);
                if sweep.iter().all(|value| matches!(value, Value::Number(size) if *size != most)) {
                    sweep.push(Value::Number(most));
                }
            }
        }
        names.extend(["kernel", compiler_options::KEY].map(String::from));
        (sweep, names)
    }

    /// The one size that the reference's kernel takes, with these parameters.
    pub fn required_by(&self, reference: &Reference, parameters: &Settings) -> Option<Value> {
        let of_options =
            compiler_options::macros(reference.compiler_options.as_deref().unwrap_or_default());
        let macros =
            self.macros(parameters, reference.defines.clone().into_iter().chain(of_options));
        let steps = StepView::list(&reference.steps, reference.kernel.clone(), &[], &[]);
        match self
            .attribute(reference.source.as_ref().unwrap_or(&self.source), &steps, &macros)
            .limit
        {
            Some(GroupLimit::Exactly(shape)) => Some(Value::from_sides(&shape)),
            _ => None,
        }
    }
}
