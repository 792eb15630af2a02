use indicatif::{ProgressBar, ProgressStyle};

use crate::terminal::{escaped, tell};

/// Each case is many steps of the bar, so that the bar also moves while a case is sampled.
const STEPS_PER_CASE: f64 = 100.0;

/// A bar on a terminal; elsewhere, a line for each stage.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(cases: usize) -> Self {
        let bar = ProgressBar::new((cases as f64 * STEPS_PER_CASE) as u64);
        if let Ok(style) =
            ProgressStyle::with_template("{bar:30} {percent:>3}%, {eta} left  {wide_msg}")
        {
            bar.set_style(style);
        }
        Self(bar)
    }

    /// It shows messages, and no bar.
    pub fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    pub fn without_end() -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed}  {wide_msg}");
        Self(
            ProgressBar::no_length()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner())),
        )
    }

    pub fn begin(&self, stage: String) {
        match self.0.is_hidden() {
            true => tell(stage),
            false => self.0.set_message(escaped(&stage).into_owned()),
        }
    }

    pub fn reach(&self, cases: f64) {
        self.0.set_position(self.0.position().max((cases * STEPS_PER_CASE) as u64));
    }

    pub fn tell(&self, message: String) {
        self.0.suspend(|| tell(message));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
