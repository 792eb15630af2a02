//! The checker of a command that stands by itself, and so has no answer to be held to.

use super::{
    checker::{Checker, Reuse},
    protocol::{Failure, Run, Verdict},
    subject::{Running, Subject},
};
use crate::{
    Result,
    block::POISON,
    case::{Problem, Verified},
};

pub struct Unchecked(pub Box<dyn Problem>);

impl Checker for Unchecked {
    fn problem(&self) -> &dyn Problem {
        &*self.0
    }

    fn inputs(&self) -> Vec<&[u8]> {
        Vec::new()
    }

    fn take_case(&mut self, _: &Run) -> Result<Reuse> {
        Ok(Reuse::Everything)
    }

    fn check(
        &mut self,
        subject: &mut dyn Subject,
        running: Running<'_>,
    ) -> Result<Verdict, Failure> {
        subject.run_untimed(POISON, running)?;
        Ok(Verdict::new(Verified::None))
    }

    fn check_again(
        &mut self,
        _: &mut dyn Subject,
        _: &[usize],
        _: u8,
        _: Running<'_>,
    ) -> Result<(), Failure> {
        unreachable!("its verdict has no checksum that a run could differ from")
    }
}
