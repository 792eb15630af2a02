//! An entry of `args` or of `buffers`, as the config has it.

use serde::{Deserialize, Serialize};

use super::{
    data_type::DataType,
    fill::Fill,
    formula::{Formula, Variables},
    instance::Role,
    values::{Expected, Values},
};
use crate::{device::Element, ops::field::Field};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    /// A type's name, or an expression that gives one. A structure has none, and neither has a buffer
    /// of the problem that a rival joins.
    #[serde(rename = "type")]
    pub data_type: Option<Formula>,
    pub value: Option<Values>,
    /// The members of a structure that is passed by value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Argument>,
    pub len: Option<Formula>,
    pub fill: Option<Values>,
    /// The exclusive upper bound of random integers.
    pub below: Option<Formula>,
    pub file: Option<String>,
    /// For a rival, the problem's input that this buffer starts as a copy of.
    pub copy_of: Option<String>,
    pub expected: Option<Expected>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub output: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub local: bool,
    /// An input that the kernel may change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_place: bool,
    /// Working memory, which starts poisoned and is not checked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scratch: bool,
}

impl Argument {
    pub fn is_output(&self) -> bool {
        self.output || self.expected.is_some()
    }

    pub fn is_by_value(&self) -> bool {
        self.value.is_some() || !self.fields.is_empty()
    }

    pub fn is_buffer(&self) -> bool {
        !self.is_by_value() && !self.local
    }

    pub(super) fn role(&self) -> Role {
        match () {
            () if self.is_output() => Role::Output,
            () if self.in_place || self.scratch => Role::Workspace,
            () => Role::Input,
        }
    }

    /// The type, unless it depends on a macro.
    pub fn fixed_type(&self) -> Option<DataType> {
        DataType::parse(&self.data_type.as_ref()?.0)
    }

    pub(super) fn type_in(&self, variables: &Variables) -> Result<DataType, String> {
        if let Some(fixed) = self.fixed_type() {
            return Ok(fixed);
        }
        let formula = self.data_type.as_ref().ok_or("missing field `type`")?;
        let name = formula.text(variables)?;
        let data_type = DataType::parse(&name).ok_or_else(|| {
            format!("`{}` is `{name}`, and `type` takes {}", formula.0, DataType::EXAMPLES)
        })?;
        self.check_element(data_type.element).map(|()| data_type)
    }

    /// The files that it names.
    pub(super) fn files(&self) -> impl Iterator<Item = &String> {
        let expected = self.expected.iter().filter_map(|expected| match expected {
            Expected::File(name) => Some(name),
            Expected::Values(_) => None,
        });
        self.file.iter().chain(expected)
    }

    /// The number of values that `expected` or `fill` lists. It is the length if `len` is left out.
    pub(super) fn listed(&self) -> Option<usize> {
        match (&self.expected, &self.fill) {
            (Some(Expected::Values(list)), Some(Values::List(fill))) => {
                Some(list.len().max(fill.len()))
            }
            (Some(Expected::Values(list)), _) | (_, Some(Values::List(list))) => Some(list.len()),
            _ => None,
        }
    }

    fn field(&self) -> Option<Field> {
        let Some(Values::One(word)) = &self.fill else { return None };
        word.0.parse().ok()
    }

    /// Empty unless `fill` gives numbers.
    fn constants(&self) -> &[Formula] {
        match &self.fill {
            Some(Values::One(word)) if word.0 == "random" || self.field().is_some() => &[],
            fill => fill.as_ref().map_or(&[], Values::all),
        }
    }

    pub(super) fn expected_values(&self) -> &[Formula] {
        match &self.expected {
            Some(Expected::Values(list)) => list,
            _ => &[],
        }
    }

    fn check_element(&self, element: Element) -> Result<(), String> {
        let is_too_narrow = |field: Field| {
            !matches!(element, Element::U32 | Element::U64)
                || element.bytes() > field.element_bytes()
        };
        match () {
            () if self.below.is_some() && element.is_float() => {
                Err("`below` is for random integers".into())
            }
            () if self.field().is_some_and(is_too_narrow) => {
                Err("a field's elements are held in u32, or in u64 if they are that wide".into())
            }
            () => Ok(()),
        }
    }

    /// Why its keys do not go together.
    fn conflict(&self) -> Option<&'static str> {
        let sources = [self.fill.is_some(), self.file.is_some(), self.copy_of.is_some()];
        let has_contents = sources.contains(&true) || self.below.is_some();
        let is_plain = !has_contents && self.role() == Role::Input;
        let is_random =
            self.constants().is_empty() && self.field().is_none() && !sources[1..].contains(&true);
        let has_length = self.len.is_some()
            || self.copy_of.is_some()
            || self.listed().is_some()
            || self.files().next().is_some();
        Some(match () {
            () if !self.fields.is_empty() => {
                let bare = Self { fields: self.fields.clone(), ..Self::default() };
                return (*self != bare || !self.fields.iter().all(Self::is_by_value))
                    .then_some("a structure has just `fields`, and each of those a `value`");
            }
            () if self.value.is_some() && (self.len.is_some() || self.local || !is_plain) => {
                "a scalar has just `type` and `value`"
            }
            () if self.local && (self.len.is_none() || !is_plain) => {
                "local memory has just `type`, `len` and `local`"
            }
            () if self.is_buffer() && !has_length => {
                "a buffer needs `len` or a file, and a scalar `value`"
            }
            () if self.scratch && (self.in_place || self.is_output()) => {
                "a `scratch` buffer is neither an output nor `in_place`"
            }
            () if sources[0] && sources[1] => "give `fill` or `file`, not both",
            () if sources[2] && (sources[0] || sources[1] || self.len.is_some()) => {
                "`copy_of` decides the contents and the length, so leave out `fill`, `file` and `len`"
            }
            () if self.below.is_some() && !is_random => "`below` is for random integers",
            () if self.files().next().is_some() && self.fixed_type().is_none() => {
                "a buffer with a file needs a `type` that does not depend on a macro"
            }
            () => return None,
        })
    }

    pub fn check(&self, variables: &Variables) -> Result<(), String> {
        match (&self.data_type, self.fixed_type()) {
            (_, Some(fixed)) => self.check_element(fixed.element)?,
            (Some(formula), None) if formula.check(variables).is_err() => {
                let (examples, given) = (DataType::EXAMPLES, &formula.0);
                return Err(format!("`type` takes {examples}, or a macro's name; not `{given}`"));
            }
            (None, _) if self.fields.is_empty() => {
                return Err(
                    "missing field `type`; a structure has a list of `fields` instead".into()
                );
            }
            _ => {}
        }
        self.conflict().map_or(Ok(()), Err)?;
        self.fields.iter().try_for_each(|member| member.check(variables))?;
        self.check_formulas(variables)
    }

    /// Finds the errors that do not depend on a case, so that they can be shown with their line of
    /// the config.
    pub(super) fn check_constants(&self, is_cuda: bool) -> Result<(), String> {
        let none = &Variables::default();
        if self.is_by_value() && self.check(none).is_ok() {
            return self.by_value(none, is_cuda).map(drop);
        }
        let Some(data_type) = self.fixed_type() else { return Ok(()) };
        self.check_padding(data_type, is_cuda)?;
        let values = self.constants().iter().chain(self.expected_values());
        let mut constants = values.filter(|value| value.check(none).is_ok());
        constants.try_for_each(|value| value.bits(data_type.element, none).map(drop))?;
        match self
            .len
            .as_ref()
            .and_then(|len| len.size(none).ok())
            .filter(|_| self.check(none).is_ok())
        {
            Some(len) => {
                let count = (len as usize).saturating_mul(data_type.stored_lanes(is_cuda));
                self.fill(data_type.element, count, none)?;
                self.right_contents(data_type.element, count, none).map(drop)
            }
            None => Ok(()),
        }
    }

    pub(super) fn check_padding(&self, data_type: DataType, is_cuda: bool) -> Result<(), String> {
        match self.is_output() && data_type.stored_lanes(is_cuda) != data_type.lanes {
            true => Err(format!(
                "OpenCL leaves the fourth lane of {data_type} undefined, so an output of it cannot be checked"
            )),
            false => Ok(()),
        }
    }

    pub(super) fn check_formulas(&self, variables: &Variables) -> Result<(), String> {
        let fills =
            |error| format!("`fill` takes \"random\", a field's name or a number, not {error}");
        self.constants().iter().try_for_each(|one| one.check(variables).map_err(fills))?;
        let values = self.value.iter().flat_map(Values::all).chain(self.expected_values());
        values.chain(&self.len).chain(&self.below).try_for_each(|one| one.check(variables))
    }

    /// What a buffer of that many elements starts with.
    pub(super) fn fill(
        &self,
        element: Element,
        count: usize,
        variables: &Variables,
    ) -> Result<Fill, String> {
        if let Some(field) = self.field() {
            let words = field.element_bytes() / element.bytes();
            return match count.is_multiple_of(words) {
                true => Ok(Fill::Field(field)),
                false => Err(format!(
                    "an element of {field} takes {words} of {element}, which must divide `len`"
                )),
            };
        }
        let below = self.below.as_ref().map(|below| below.size(variables)).transpose()?;
        let value_bits = 8 * element.bytes() - usize::from(element.is_signed());
        match (&self.file, self.constants()) {
            (Some(file), _) => Ok(Fill::File(file.clone())),
            (_, list @ [_, ..]) if !count.is_multiple_of(list.len()) => Err(format!(
                "`fill` lists {} values, which do not repeat evenly over {count} elements",
                list.len()
            )),
            (_, list @ [_, ..]) => bits_of_each(list, element, variables).map(Fill::Values),
            _ if below.is_some_and(|below| u128::from(below) > 1 << value_bits) => {
                Err(format!("`below` does not fit the type {element}"))
            }
            _ if self.fill.is_some() || below.is_some() || self.in_place => {
                Ok(Fill::Random { below })
            }
            _ if self.is_output() || self.scratch => Ok(Fill::Poison),
            _ => Ok(Fill::Random { below }),
        }
    }

    /// What an output of that many elements must end with, where the config says so.
    pub(super) fn right_contents(
        &self,
        element: Element,
        count: usize,
        variables: &Variables,
    ) -> Result<Option<Fill>, String> {
        Ok(match &self.expected {
            None => None,
            Some(Expected::File(name)) => Some(Fill::File(name.clone())),
            Some(Expected::Values(list)) if list.len() == 1 || list.len() == count => {
                Some(Fill::Values(bits_of_each(list, element, variables)?))
            }
            Some(Expected::Values(list)) => {
                let listed = list.len();
                return Err(format!("`expected` lists {listed} values for {count} elements"));
            }
        })
    }
}

pub fn bits_of_each(
    list: &[Formula],
    element: Element,
    variables: &Variables,
) -> Result<Vec<u64>, String> {
    list.iter().map(|formula| formula.bits(element, variables)).collect()
}
