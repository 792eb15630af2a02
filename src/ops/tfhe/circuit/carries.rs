//! Carry propagation in logarithmic depth, by carry lookahead. A comparison is the carry out of a
//! subtraction, so it uses the same circuit.

use super::{Builder, LinearCombination, MAX_NOISE};

/// The number of positions whose carries are merged in one step. Their signs are weighted by 1, 2,
/// 4 and 8, so the sum has the sign of the highest nonzero one. It lies from -15 to 15, where one
/// bootstrap can find its sign.
const MERGE_ARITY: usize = 4;

impl Builder {
    /// Returns the carry into each position, and then the carry out. A position generates a carry
    /// if its excess is above 0, and propagates one if its excess is 0.
    pub(crate) fn carries(
        &mut self,
        excesses: &[LinearCombination],
        carry_in: i32,
    ) -> Vec<LinearCombination> {
        let is_carry = |value| i32::from(value > 0);
        if let [only] = excesses {
            return vec![carry_in.into(), self.look_up(only, |excess| is_carry(excess + carry_in))];
        }
        let signs = excesses.iter().enumerate().map(|(place, excess)| {
            self.look_up(excess, |excess| excess.signum() << (place % MERGE_ARITY))
        });
        let signs = Vec::from_iter(signs);
        let into_groups = self.carries(
            &Vec::from_iter(signs.chunks(MERGE_ARITY).map(|group| group.iter().sum())),
            carry_in,
        );
        let carries = (0..=excesses.len()).map(|place| match place {
            _ if place == excesses.len() => into_groups[into_groups.len() - 1].clone(),
            _ => self.look_up(
                &(signs[place - place % MERGE_ARITY..place].iter().sum::<LinearCombination>()
                    + &into_groups[place / MERGE_ARITY]),
                is_carry,
            ),
        });
        carries.collect()
    }

    /// A flag that says whether any of the blocks is nonzero. Each block must be from 0 to 3.
    pub(crate) fn any(&mut self, blocks: &[LinearCombination]) -> LinearCombination {
        let flags = blocks
            .chunks(MAX_NOISE as usize)
            .map(|some| self.look_up(&some.iter().sum(), |sum| i32::from(sum != 0)));
        match &Vec::from_iter(flags)[..] {
            [only] => only.clone(),
            flags => self.any(flags),
        }
    }
}
