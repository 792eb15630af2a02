//! The settings that hold for a whole run: the seed and the `[measure]` table.

use std::time::Duration;

use humantime::format_duration;

use super::values;
use crate::case::Cache;

const MAX_SAMPLES: u64 = 10_000_000;
const MAX_PAIRS: usize = 20_000;
const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone, Debug)]
pub struct Options {
    pub seed: u64,
    min_samples: Option<usize>,
    max_samples: Option<usize>,
    pub max_time: Duration,
    /// `None` leaves it to each case's estimate.
    pub timeout: Option<Duration>,
    pub cache: Cache,
    /// Set by `run --sanitize`, and by no config.
    pub sanitize: bool,
}

impl Default for Options {
    fn default() -> Self {
        let max_time = Duration::from_secs(2);
        Self {
            seed: 1,
            min_samples: None,
            max_samples: None,
            max_time,
            timeout: None,
            cache: Cache::Warm,
            sanitize: false,
        }
    }
}

impl Options {
    pub const MEASURE_KEYS: [&str; 5] =
        ["min_samples", "max_samples", "max_time", "timeout", "cache"];

    /// A default gives way to the bound that the user has set.
    pub fn min_samples(&self) -> usize {
        self.min_samples.unwrap_or(self.max_samples.unwrap_or(usize::MAX).min(10))
    }

    pub fn max_samples(&self) -> usize {
        self.max_samples.unwrap_or(self.min_samples().max(1000))
    }

    /// For `run --against`, whose own rule ends the sampling.
    pub fn for_pairs(&self) -> Self {
        let min_samples = Some(self.min_samples());
        Self {
            min_samples,
            max_samples: Some(MAX_PAIRS.max(self.min_samples())),
            max_time: Duration::ZERO,
            ..self.clone()
        }
    }

    pub fn set(&mut self, name: &str, text: &str) -> Result<(), String> {
        let samples = || values::size(name, text, 1, MAX_SAMPLES).map(|n| Some(n as usize));
        let duration = |shortest| {
            let parsed = humantime::parse_duration(text).ok();
            parsed.filter(|time| (shortest..=LONGEST).contains(time)).ok_or_else(|| {
                let range =
                    format!("{} to {}", format_duration(shortest), format_duration(LONGEST));
                format!("`{name}` takes a time such as \"500ms\", from {range}, not `{text}`")
            })
        };
        match name {
            "seed" => self.seed = values::size(name, text, 0, i64::MAX as u64)?,
            "min_samples" => self.min_samples = samples()?,
            "max_samples" => self.max_samples = samples()?,
            "max_time" => self.max_time = duration(Duration::ZERO)?,
            "timeout" => self.timeout = Some(duration(Duration::from_millis(1))?),
            "cache" => {
                self.cache =
                    text.parse().map_err(|_| format!("`cache` is warm or cold, not `{text}`"))?
            }
            _ => return Err(format!("there is no option `{name}`")),
        }
        Ok(())
    }

    pub fn check(&self) -> Result<(), String> {
        let (min, max) = (self.min_samples(), self.max_samples());
        match min > max {
            true => Err(format!("`min_samples` ({min}) is above `max_samples` ({max})")),
            false => Ok(()),
        }
    }

    pub fn to_toml(&self) -> String {
        let timeout = self.timeout.map(|time| format!("timeout = \"{}\"\n", format_duration(time)));
        format!(
            "seed = {}\n\n[measure]\nmin_samples = {}\nmax_samples = {}\nmax_time = \"{}\"\ncache = \"{}\"\n{}",
            self.seed,
            self.min_samples(),
            self.max_samples(),
            format_duration(self.max_time),
            self.cache,
            timeout.unwrap_or_default(),
        )
    }
}
