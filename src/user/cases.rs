//! Turns a bench's keys into the launch of one case, or of the problem's reference.

use std::collections::HashSet;

use super::{
    Custom, Fault, MAX_ITEMS, Reference, Under, compiler_options,
    formula::Variables,
    instance::{Buffer, Instance, Role},
    invocation::{Invocation, shape},
    macros::definitions,
    meets,
    reference::counterparts,
    step::{StepView, joined_kernels},
};
use crate::{
    Error, Result,
    device::Element,
    runtime::{Settings, Tuning, Value},
};

/// What a bench's `bytes` and `flops` come to in one case.
pub struct DeclaredWork {
    pub bytes: Option<f64>,
    pub flops: Option<f64>,
    /// The widest type of floats among its buffers.
    pub precision: Option<Element>,
}

impl Custom {
    pub(super) fn grid(&self, settings: &Settings) -> Result<[u64; 3]> {
        if let Some(rival) = &self.rival {
            let mut variables = Variables::of(settings);
            variables.set("items", &Value::Number(rival.sizes.items));
            let grid = shape(&rival.grid, [rival.sizes.items, 1, 1], &variables);
            return match grid? {
                grid if grid.into_iter().fold(1, u64::saturating_mul) <= MAX_ITEMS => Ok(grid),
                _ => Err(Error::Input("a rival may have 2^40 work-items".into())),
            };
        }
        let size = settings.get(self.size_key());
        size.and_then(Value::shape)
            .ok_or_else(|| Error::Input("`items` or `grid` is missing".into()))
    }

    /// The problem's parameters, and then these defines.
    pub(super) fn macros(
        &self,
        settings: &Settings,
        defines: impl Iterator<Item = (String, Value)>,
    ) -> Settings {
        let parameters = settings.0.iter().filter(|(name, _)| self.parameters.contains(name));
        Settings(parameters.cloned().chain(defines).collect())
    }

    pub(super) fn invocation(
        &self,
        settings: &Settings,
        tuning: &Tuning,
    ) -> Result<Invocation<'_>> {
        let defines = tuning.keys.0.iter().filter(|(name, _)| self.defines.contains(name));
        let (declared, kernel) = (&self.declared, tuning.keys.parse("kernel")?);
        let options = tuning.keys.get(compiler_options::KEY).filter(|_| self.has_compiler_options);
        Ok(Invocation {
            custom: self,
            source: self.text_of(&self.source),
            is_cuda: self.source.is_cuda(),
            macros: self.macros(settings, defines.cloned()),
            keys: self.rival.as_ref().map(|_| settings.clone()).unwrap_or_default(),
            compiler_options: options.map(Value::to_string).unwrap_or_default(),
            is_reference: false,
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
        // The defines keep the bench's order, so that a case with the same values reuses the
        // reference's build.
        let mut defines = Vec::from_iter(reference.defines.clone());
        defines.sort_by_key(|(name, _)| self.defines.iter().position(|own| own == name));
        let (own_args, declared) = (reference.args.as_deref(), &self.declared);
        // A program has no launches, and gets the buffers of the bench's.
        let (steps, launch) = match reference.program() {
            Some(_) => (&declared.steps, &declared.launch),
            None => (&reference.steps, &reference.launch),
        };
        Ok(reference.group_shapes(grid).into_iter().map(move |group_size| Invocation {
            custom: self,
            source: self.text_of(source),
            is_cuda: source.is_cuda(),
            macros: self.macros(settings, defines.iter().cloned()),
            keys: Settings::default(),
            compiler_options: reference.compiler_options.clone().unwrap_or_default(),
            is_reference: true,
            grid,
            group_size,
            steps: StepView::list(
                steps,
                reference.kernel.clone(),
                launch,
                own_args.unwrap_or(&declared.args),
            ),
            counterparts: own_args.map_or(Vec::new(), |own| counterparts(own, &self.declared.args)),
        }))
    }

    pub fn instance(&self, settings: &Settings, tuning: &Tuning) -> Result<Instance> {
        let mut instance = Instance::new(self.invocation(settings, tuning)?)?;
        if let Some(reference) = self.answering_reference()
            && let Some(first) = self.reference_invocations(reference, settings)?.next()
        {
            let (variables, mut constraints) =
                (first.variables(), self.declared.constraints.iter());
            let broken = constraints.find(|constraint| constraint.holds(&variables) == Ok(false));
            instance.constraint_against_reference = broken.map(|constraint| constraint.0.clone());
        }
        Ok(instance)
    }

    /// The reference in each work-group size that gives the same layout of outputs, the preferred
    /// one first. The list is empty if the bench has no reference.
    pub fn reference_instances(&self, settings: &Settings) -> Result<Vec<Instance>> {
        let Some(reference) = &self.declared.reference else { return Ok(Vec::new()) };
        let mut all = self.reference_invocations(reference, settings)?.map(Instance::new);
        let mut instances = Vec::from_iter(all.next().transpose()?);
        for other in all.flatten() {
            if check_output_lengths(&other.buffers, &instances[0].buffers).is_ok() {
                instances.push(other);
            }
        }
        Ok(instances)
    }

    /// The compiler's flags that stand for a case's settings.
    pub fn flags(&self, settings: &Settings, tuning: &Tuning) -> Vec<String> {
        let Ok(case) = self.invocation(settings, tuning) else { return Vec::new() };
        let macros =
            definitions(&case.macros, &case.keys, &case.source.group_macros, case.group_size);
        let macros = macros.0.iter().map(|(name, value)| format!("-D{name}={value}"));
        macros.chain(case.compiler_options.split_whitespace().map(String::from)).collect()
    }

    pub fn declares_work(&self) -> bool {
        self.declared.bytes.is_some() || self.declared.flops.is_some()
    }

    pub fn declared_work(&self, settings: &Settings, tuning: &Tuning) -> Result<DeclaredWork> {
        let case = self.invocation(settings, tuning)?;
        let variables = case.variables();
        let [bytes, flops] = [&self.declared.bytes, &self.declared.flops].map(|formula| {
            formula.as_ref().map(|own| own.amount(&variables)).transpose().map_err(Error::Input)
        });
        let buffers = case.resolve(&variables)?.buffers;
        let floats = buffers.iter().map(|buffer| buffer.element).filter(|own| own.is_float());
        let precision = floats.max_by_key(|element| element.bytes());
        Ok(DeclaredWork { bytes: bytes?, flops: flops?, precision })
    }

    /// Whether the case meets the constraints.
    pub fn has_case(&self, settings: &Settings, tuning: &Tuning) -> Result<bool, Fault> {
        let case = self.invocation(settings, tuning).under(self.size_key())?;
        let (variables, declared) = (case.variables(), &self.declared);
        compiler_options::check_macros(&case.compiler_options, |name| variables.has(name))
            .under(compiler_options::KEY)?;
        if !meets(&declared.constraints, &variables)? {
            return Ok(false);
        }
        let buffers = case.resolve(&variables)?.buffers;
        for (key, formula) in [("bytes", &declared.bytes), ("flops", &declared.flops)] {
            formula.as_ref().map(|own| own.amount(&variables)).transpose().under(key)?;
        }
        let Some(reference) = self.answering_reference() else { return Ok(true) };
        for reference in self.reference_invocations(reference, settings)?.take(1) {
            let resolved = reference.resolve(&reference.variables());
            let own =
                resolved.map_err(|fault| fault.about("in the reference")).under("reference")?;
            check_output_lengths(&buffers, &own.buffers).under("reference")?;
        }
        Ok(true)
    }

    /// The reference, unless it only judges each case's output.
    pub fn answering_reference(&self) -> Option<&Reference> {
        self.declared.reference.as_ref().filter(|reference| reference.judge.is_none())
    }

    /// Whether the bench's kernel of this name is the reference too.
    pub(super) fn is_reference(&self, kernel: &str) -> bool {
        // Instances of one template are settings of one kernel.
        let template = |name: &str| name.split('<').next().map(|stem| stem.trim().to_owned());
        self.declared.reference.as_ref().is_some_and(|reference| {
            let source = reference.source.as_ref().unwrap_or(&self.source);
            let [own, other] = [&self.source, source].map(|list| {
                HashSet::<_>::from_iter(list.0.iter().map(|path| &self.text_of(list).hashes[path]))
            });
            (own.is_subset(&other) || other.is_subset(&own))
                && reference.kernels().any(|name| template(name) == template(kernel))
        })
    }

    /// The note for a case whose reference has failed. `is_of_run` says whether it failed while
    /// running, or before that.
    pub fn blame_reference(&self, fault: &str, is_of_run: bool) -> String {
        let Some(reference) = &self.declared.reference else { return fault.into() };
        if let Some(program) = reference.program() {
            return format!("in the reference ({program}): {}", fault.trim_end());
        }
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
        let (reference, size) = (self.declared.reference.as_ref()?, self.size_key());
        (reference.program().is_none() && reference.launch.is_empty() && !self.declared.launch.is_empty()).then(|| {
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
    let form = |buffer: &Buffer| (buffer.element, buffer.bytes.len() / buffer.element.bytes());
    let Some((own, right)) = own.zip(right).find(|(own, right)| form(own) != form(right)) else {
        return Ok(());
    };
    let [found, wanted] = [own, right].map(|buffer| match own.element == right.element {
        true => form(buffer).1.to_string(),
        false => buffer.element.to_string(),
    });
    Err(format!(
        "{} is an output of {found} elements, but of {wanted} for the reference. A problem has one \
         right answer, so move a macro that changes it from `defines` to `parameters`, and give a \
         work-group size that changes it a bench of its own",
        own.name
    ))
}
