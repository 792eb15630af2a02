//! Turns a bench's keys into the launch of one case, or of the problem's reference.

use super::{
    Custom, Reference, VARIABLES,
    formula::Variables,
    instance::{Buffer, Instance, Role},
    invocation::Invocation,
    kernel_text::{Sources, mentions},
    reference::counterparts,
    step::{StepView, joined_kernels},
};
use crate::{
    Error, Result,
    runtime::{Settings, Tuning, Value},
};

/// The values of four of [`VARIABLES`]: a size, and its three sides.
fn sizes([x, y, z]: [u64; 3]) -> [Value; 4] {
    [x * y * z, x, y, z].map(Value::Number)
}

/// What the source is built with. The group's size is among them only if the source asks for it,
/// since that takes a build for each size.
pub fn definitions(macros: &Settings, source: &Sources, group_size: [u32; 3]) -> Settings {
    let names = VARIABLES[4..].iter().map(|name| name.to_uppercase());
    let wanted = names
        .zip(sizes(group_size.map(u64::from)))
        .filter(|(name, _)| mentions(&source.text, name));
    Settings(macros.0.iter().cloned().chain(wanted).collect())
}

impl Invocation<'_> {
    pub fn variables(&self) -> Variables {
        let mut variables = Variables::default();
        let sizes = [self.grid, self.group_size.map(u64::from)].map(sizes);
        VARIABLES
            .iter()
            .zip(sizes.as_flattened())
            .for_each(|(name, size)| variables.set(name, size));
        self.macros.0.iter().for_each(|(name, value)| variables.set(name, value));
        variables
    }
}

impl Custom {
    pub(super) fn grid(&self, settings: &Settings) -> Result<[u64; 3]> {
        let size = settings.get(if self.has_grid { "grid" } else { "items" });
        size.and_then(Value::shape)
            .ok_or_else(|| Error::Input("`items` or `grid` is missing".into()))
    }

    /// The problem's parameters, and then these defines.
    fn macros(
        &self,
        settings: &Settings,
        defines: impl Iterator<Item = (String, Value)>,
    ) -> Settings {
        let parameters = settings.0.iter().filter(|(name, _)| self.parameters.contains(name));
        Settings(parameters.cloned().chain(defines).collect())
    }

    fn invocation(&self, settings: &Settings, tuning: &Tuning) -> Result<Invocation<'_>> {
        let defines = tuning.keys.0.iter().filter(|(name, _)| self.defines.contains(name));
        let (declared, kernel) = (&self.declared, tuning.keys.parse("kernel")?);
        Ok(Invocation {
            source: &self.sources[&self.source],
            is_cuda: self.source.ends_with(".cu"),
            macros: self.macros(settings, defines.cloned()),
            grid: self.grid(settings)?,
            group_size: tuning.group_shape.unwrap_or([tuning.work_group_size.unwrap_or(1), 1, 1]),
            steps: StepView::list(&declared.steps, kernel, &declared.launch, &declared.args),
            counterparts: Vec::new(),
        })
    }

    /// One for each group size that the reference may run in, the preferred one first.
    fn reference_invocations<'a>(
        &'a self,
        reference: &'a Reference,
        settings: &'a Settings,
    ) -> Result<impl Iterator<Item = Invocation<'a>>> {
        let (grid, source) =
            (self.grid(settings)?, reference.source.as_ref().unwrap_or(&self.source));
        // In the bench's order, so that a case with the same values shares the build.
        let mut defines = Vec::from_iter(reference.defines.clone());
        defines.sort_by_key(|(name, _)| self.defines.iter().position(|own| own == name));
        let own_args = reference.args.as_deref();
        Ok(reference.group_shapes(grid).into_iter().map(move |group_size| Invocation {
            source: &self.sources[source],
            is_cuda: source.ends_with(".cu"),
            macros: self.macros(settings, defines.iter().cloned()),
            grid,
            group_size,
            steps: StepView::list(
                &reference.steps,
                reference.kernel.clone(),
                &reference.launch,
                own_args.unwrap_or(&self.declared.args),
            ),
            counterparts: own_args.map_or(Vec::new(), |own| counterparts(own, &self.declared.args)),
        }))
    }

    pub fn instance(&self, settings: &Settings, tuning: &Tuning) -> Result<Instance> {
        let mut instance = Instance::new(self, self.invocation(settings, tuning)?)?;
        if let Some(reference) = &self.declared.reference
            && let Some(first) = self.reference_invocations(reference, settings)?.next()
        {
            let (variables, mut constraints) =
                (first.variables(), self.declared.constraints.iter());
            let broken = constraints.find(|constraint| constraint.holds(&variables) == Ok(false));
            instance.constraint_against_reference = broken.map(|constraint| constraint.0.clone());
        }
        Ok(instance)
    }

    /// The reference in each group size that gives the same layout of outputs, the preferred one
    /// first. There is none without a reference.
    pub fn reference_instances(&self, settings: &Settings) -> Result<Vec<Instance>> {
        let Some(reference) = &self.declared.reference else { return Ok(Vec::new()) };
        let mut all =
            self.reference_invocations(reference, settings)?.map(|one| Instance::new(self, one));
        let mut instances = Vec::from_iter(all.next().transpose()?);
        for other in all.flatten() {
            if check_output_lengths(&other.buffers, &instances[0].buffers).is_ok() {
                instances.push(other);
            }
        }
        Ok(instances)
    }

    /// The macros that a case is built with.
    pub fn definitions(&self, settings: &Settings, tuning: &Tuning) -> Settings {
        let case = self.invocation(settings, tuning);
        case.map(|case| definitions(&case.macros, case.source, case.group_size)).unwrap_or_default()
    }

    /// Whether the case meets the constraints. An error is the config's.
    pub(super) fn has_case(&self, settings: &Settings, tuning: &Tuning) -> Result<bool> {
        let case = self.invocation(settings, tuning)?;
        let variables = case.variables();
        for constraint in &self.declared.constraints {
            if !constraint.holds(&variables).map_err(Error::Input)? {
                return Ok(false);
            }
        }
        let (_, buffers) = case.resolve(self, &variables).map_err(Error::Input)?;
        let Some(reference) = &self.declared.reference else { return Ok(true) };
        for reference in self.reference_invocations(reference, settings)?.take(1) {
            let resolved = reference.resolve(self, &reference.variables());
            let (_, own) =
                resolved.map_err(|error| Error::Input(format!("in the reference: {error}")))?;
            check_output_lengths(&buffers, &own).map_err(Error::Input)?;
        }
        Ok(true)
    }

    /// Whether the bench's kernel of this name is the reference too.
    pub(super) fn is_reference(&self, kernel: &str) -> bool {
        // Instances of one template are settings of one kernel.
        let template = |name: &str| name.split('<').next().map(|stem| stem.trim().to_owned());
        self.declared.reference.as_ref().is_some_and(|reference| {
            let source = reference.source.as_ref().unwrap_or(&self.source);
            let [own, other] = [&self.source, source].map(|path| &self.sources[path].hashes[path]);
            own == other && reference.kernels().any(|name| template(name) == template(kernel))
        })
    }

    /// The note for a case whose reference has failed, in its run or else before it.
    pub fn blame_reference(&self, fault: &str, is_of_run: bool) -> String {
        let Some(reference) = &self.declared.reference else { return fault.into() };
        let (kernel, defines) = (joined_kernels(reference.kernels()), &reference.defines);
        let values =
            String::from_iter(defines.iter().map(|(name, value)| format!(" {name}={value}")));
        let on_defines = (!defines.is_empty()).then(|| {
            format!(
                "The reference has each define's first value; to choose others, write \
                 reference = {{ {}, defines = {{ ... }} }}",
                if reference.steps.is_empty() {
                    format!("kernel = \"{kernel}\"")
                } else {
                    "...".into()
                }
            )
        });
        let advice = self.advice_on_launch().filter(|_| is_of_run).into_iter().chain(on_defines);
        let advice = String::from_iter(advice.map(|advice| format!("\n{advice}")));
        format!("in the reference (`{kernel}`{values}): {}{advice}", fault.trim_end())
    }

    /// For a reference that may have been written for the bench's `launch`.
    pub(super) fn advice_on_launch(&self) -> Option<String> {
        let (reference, size) =
            (self.declared.reference.as_ref()?, if self.has_grid { "grid" } else { "items" });
        (reference.launch.is_empty() && !self.declared.launch.is_empty()).then(|| {
            format!(
                "The reference runs over all of `{size}`, not over the bench's `launch`; if it needs \
                 another, write reference = {{ kernel = \"{}\", launch = ... }}",
                reference.kernel
            )
        })
    }
}

fn check_output_lengths(of_case: &[Buffer], of_reference: &[Buffer]) -> Result<(), String> {
    let [own, right] =
        [of_case, of_reference].map(|all| all.iter().filter(|one| one.role == Role::Output));
    match own.zip(right).find(|(own, right)| own.bytes.len() != right.bytes.len()) {
        None => Ok(()),
        Some((own, right)) => Err(format!(
            "{} is an output of {} elements, but of {} for the reference. A problem has one right \
             answer, so move a macro that changes it from `defines` to `parameters`, and give a \
             work-group size that changes it a bench of its own",
            own.name(),
            own.bytes.len() / own.element.bytes(),
            right.bytes.len() / right.element.bytes()
        )),
    }
}
