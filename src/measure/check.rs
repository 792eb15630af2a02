//! Decides whether an output is right.

use std::{ops::Range, time::Duration};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::protocol::Verdict;
use crate::{
    block::POISON,
    results::Verified,
    workloads::{Layout, Problem},
};

/// A sampled check draws about this many records, or as many as `SAMPLE_TIME` allows.
const SAMPLED_RECORDS: u64 = 1 << 14;
const SAMPLE_TIME: Duration = Duration::from_millis(250);

const CHUNKS: u64 = 4096;
const MOST_DISPUTED_CHUNKS: usize = 16;

/// Says which record of `output` first differs from `expected`, and how.
pub fn first_difference(output: &[u8], expected: &[u8], record_bytes: usize) -> Option<String> {
    let pairs = output.par_chunks(record_bytes).zip(expected.par_chunks(record_bytes));
    let index = pairs.with_min_len(1 << 12).position_first(|(got, wanted)| got != wanted)?;
    Some(describe(index as u64, &output[index * record_bytes..][..record_bytes]))
}

fn describe(index: u64, record: &[u8]) -> String {
    match record.iter().all(|&byte| byte == POISON) {
        true => format!("record {index} of the output was not written"),
        false => format!("record {index} of the output differs from the reference"),
    }
}

/// Checks an output whose whole reference would take too long.
pub struct SampledCheck<'a> {
    pub problem: &'a dyn Problem,
    pub layout: Layout,
    pub inputs: Vec<&'a [u8]>,
    pub output: &'a [u8],
}

impl SampledCheck<'_> {
    /// `agreed` holds the fingerprints of earlier cases with this input. Where they differ from
    /// this output's, an exact check of those chunks decides who is wrong.
    pub fn verdict(&self, seed: u64, agreed: Option<&[u64]>) -> Result<Verdict, String> {
        let mut drawn = self.draw(seed);
        drawn.extend(self.unwritten_record());
        self.check_exactly(drawn)?;

        let fingerprints = self.fingerprints();
        let differs = |&chunk: &usize| agreed.is_some_and(|all| all[chunk] != fingerprints[chunk]);
        // From the end, since a record may build on later ones: the last chunk that differs
        // starts from the same values in both outputs.
        let disputed: Vec<usize> = (0..fingerprints.len()).rev().filter(differs).collect();
        let examined = disputed.iter().take(MOST_DISPUTED_CHUNKS);
        self.check_exactly(examined.flat_map(|&chunk| self.chunk_records(chunk as u64)).collect())?;
        Ok(Verdict {
            verified: Verified::Sampled,
            fingerprints: Some(fingerprints),
            overrules: !disputed.is_empty(),
            download: None,
            figures: vec![],
        })
    }

    /// Both ends of each stratum, and seeded draws from within it.
    fn draw(&self, seed: u64) -> Vec<u64> {
        let cores = rayon::current_num_threads() as f64;
        let share = cores * SAMPLE_TIME.div_duration_f64(self.problem.reference_cost());
        let affordable = (share * self.layout.records as f64) as u64;
        let strata = self.problem.strata();
        let draws = affordable.min(SAMPLED_RECORDS).div_ceil(strata.len() as u64);
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut drawn = Vec::new();
        for stratum in strata {
            drawn.extend([stratum.start, stratum.end - 1]);
            drawn.extend((0..draws).map(|_| rng.random_range(stratum.clone())));
        }
        drawn.sort_unstable();
        drawn.dedup();
        drawn
    }

    fn unwritten_record(&self) -> Option<u64> {
        let records = self.output.par_chunks(self.layout.record_bytes).with_min_len(1 << 12);
        let is_poison = |record: &[u8]| record.iter().all(|&byte| byte == POISON);
        records.position_first(is_poison).map(|index| index as u64)
    }

    fn check_exactly(&self, indices: Vec<u64>) -> Result<(), String> {
        let size = self.layout.record_bytes;
        let fault = indices.into_par_iter().find_map_first(|index| {
            let mut expected = crate::Block::zeroed(size);
            self.problem.expected_record(index, &self.inputs, self.output, &mut expected);
            let record = &self.output[index as usize * size..][..size];
            (*record != *expected).then(|| describe(index, record))
        });
        fault.map_or(Ok(()), Err)
    }

    fn chunk_records(&self, chunk: u64) -> Range<u64> {
        let length = self.layout.records.div_ceil(CHUNKS);
        chunk * length..self.layout.records.min((chunk + 1) * length)
    }

    fn fingerprints(&self) -> Vec<u64> {
        let chunk_bytes = self.chunk_records(0).end as usize * self.layout.record_bytes;
        let hashes = self.output.par_chunks(chunk_bytes).map(blake3::hash);
        hashes.map(|hash| bytemuck::pod_read_unaligned(&hash.as_bytes()[..8])).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Block,
        device::{DeviceInfo, Plan},
        workloads::Tuning,
    };

    /// Each record is its own index. The reference is said to be so slow that few are drawn.
    struct Counting;
    const RECORDS: u64 = 10_000;

    impl Problem for Counting {
        fn layout(&self) -> Layout {
            Layout { input_bytes: vec![], records: RECORDS, record_bytes: 8, items: RECORDS }
        }
        fn plan(&self, _: &Tuning, _: &DeviceInfo) -> crate::Result<Plan> {
            Ok(Plan::default())
        }
        fn random_inputs(&self, _: u64) -> Vec<Block> {
            vec![]
        }
        fn reference_library(&self) -> &'static str {
            "none"
        }
        fn reference_cost(&self) -> Duration {
            Duration::from_secs(1 << 20)
        }
        fn expected_record(&self, index: u64, _: &[&[u8]], _: &[u8], record: &mut [u8]) {
            record.copy_from_slice(&index.to_ne_bytes());
        }
    }

    fn verdict(fault: Option<(usize, u64)>, agreed: Option<&Verdict>) -> Result<Verdict, String> {
        let mut words = Vec::from_iter(0..RECORDS);
        if let Some((index, value)) = fault {
            words[index] = value;
        }
        let output = bytemuck::cast_slice(&words);
        let check =
            SampledCheck { problem: &Counting, layout: Counting.layout(), inputs: vec![], output };
        check.verdict(1, agreed.and_then(|verdict| verdict.fingerprints.as_deref()))
    }

    #[test]
    fn both_ends_and_unwritten_records_are_always_checked() {
        assert!(verdict(Some((0, 1)), None).unwrap_err().starts_with("record 0 "));
        assert!(verdict(Some((9999, 1)), None).unwrap_err().starts_with("record 9999 "));
        let unwritten = Some((777, u64::from_ne_bytes([POISON; 8])));
        assert!(verdict(unwritten, None).unwrap_err().ends_with("not written"));
    }

    #[test]
    fn a_disagreement_is_blamed_on_the_wrong_side_in_either_order() {
        let (right, fault) = (verdict(None, None).unwrap(), Some((777, 776)));
        assert!(!verdict(None, Some(&right)).unwrap().overrules);
        assert!(verdict(fault, Some(&right)).unwrap_err().starts_with("record 777 "));
        let missed = verdict(fault, None).unwrap();
        assert!(verdict(None, Some(&missed)).unwrap().overrules);
    }

    #[test]
    fn a_full_check_finds_one_flipped_bit() {
        let mut output = [0; 64];
        assert_eq!(first_difference(&output, &[0; 64], 8), None);
        output[63] = 1;
        assert!(first_difference(&output, &[0; 64], 8).unwrap().starts_with("record 7 "));
    }
}
