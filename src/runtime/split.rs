//! Cuts a call's inputs and results along its [`Axis`], for the members of an engine.

use std::ops::Range;

use super::{Axis, Engine, Input, Output, engine::Cacheable, group::Group};
use crate::{Block, Error, Result};

/// A call on host slices whose sizes have been checked.
pub struct Call<'a, O, T> {
    pub operation: &'a O,
    pub inputs: &'a [Input<'a>],
    pub output: &'a Output<'a, T>,
}

/// How many records, columns or terms there are, if the operation can be split.
pub fn count_units(operation: &impl Cacheable) -> Option<u64> {
    let layout = operation.layout();
    let units = match operation.axis() {
        Axis::Records => layout.records,
        Axis::Columns(count) | Axis::Terms { count, .. } => count,
    };
    (units > 1 && layout.output_bytes() > 0 && operation.with_share(0..1).is_some())
        .then_some(units)
}

impl<O: Cacheable, T: Send> Call<'_, O, T> {
    pub fn share(&self, range: &Range<u64>) -> Result<O> {
        let refusal = || Error::Input("the operation must take any share, or none".into());
        self.operation.with_share(range.clone()).ok_or_else(refusal)
    }

    /// Runs the share of some records or terms.
    fn run_range<R: Send>(
        &self,
        member: &Engine,
        range: Range<u64>,
        output: &Output<'_, R>,
        results: &mut [R],
    ) -> Result<()> {
        let share = self.share(&range)?;
        let strides = share.layout().strides(&self.operation.layout(), range.end - range.start);
        let inputs = self.inputs.iter().zip(strides);
        let inputs = inputs.map(|(input, stride)| input.part(input.range(stride, range.clone())));
        member.run_share(&share, &Vec::from_iter(inputs), output, results)
    }

    /// Fills `results`, which has just the right length.
    pub fn run(&self, engine: &Engine, group: &Group, units: u64, results: &mut [T]) -> Result<()> {
        let (division, layout) = (group.divide(self.operation, units), self.operation.layout());
        let row_length = layout.record_bytes / self.output.record_bytes;
        match self.operation.axis() {
            Axis::Records => {
                let mut rest = results;
                let place = |records| cut(&mut rest, records as usize * row_length);
                group.run(engine, division, place, |member, range, results| {
                    self.run_range(member, range, self.output, results)
                })?;
            }
            // Whole rows need no gathering and scattering.
            Axis::Columns(_) if division.is_for_one_member() => {
                let mut rest = Some(results);
                let place = |_| rest.take().expect("one member works");
                group.run(engine, division, place, |member, _, results| {
                    match member.run_share(self.operation, self.inputs, self.output, results) {
                        Err(error) if error.is_lack_of_memory() => {
                            self.run_in_column_ranges(member, units, results)
                        }
                        outcome => outcome,
                    }
                })?;
            }
            Axis::Columns(_) => self.with_row_blocks(units, results, |blocks| {
                let work = |member: &Engine, range, ()| self.run_columns(member, range, blocks);
                group.run(engine, division, drop, work).map(drop)
            })?,
            Axis::Terms { add, .. } => {
                let bytes = layout.output_bytes() as usize;
                let sums = group.run(engine, division, drop, |member, range, ()| {
                    let mut sum = Block::zeroed(bytes);
                    self.run_range(member, range, &Output::<u8>::copy(), &mut sum).map(|()| sum)
                })?;
                let mut total = Block::zeroed(bytes);
                add(&Block::views(&sums), &mut total);
                self.output.fill(&total, results, bytes);
            }
        }
        Ok(())
    }
}

fn cut<'a, T>(rest: &mut &'a mut [T], length: usize) -> &'a mut [T] {
    rest.split_off_mut(..length).expect("the shares add up to the whole")
}
