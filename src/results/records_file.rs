//! Reads `records.jsonl`, even if some of its lines are damaged.

use std::{
    fs::File,
    io::{BufRead, BufReader, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use indexmap::{IndexMap, IndexSet};
use memchr::memmem;
use serde::Deserialize;

use super::{
    Completeness, Damage, Description, RECORDS_FILE, Record, Status, folder::read_description,
};
use crate::{
    Result,
    case::{Case, Verified},
    error::About,
};

/// The last record of a case.
pub struct Entry<T> {
    /// Problems are numbered in the order that they first appear.
    problem: usize,
    pub offset: u64,
    /// Set if the record has a sampled check, since a later record may then overrule it as `wrong`.
    revocable: Option<Box<Case>>,
    pub kept: T,
}

/// The entries by their cases' digests, and the lines that hold no record.
pub type Contents<T> = (IndexMap<u128, Entry<T>>, Vec<Damage>);

/// Hands over each line with its offset.
pub fn each_line(path: &Path, mut take: impl FnMut(&[u8], u64) -> Result<()>) -> Result<()> {
    let mut file = BufReader::new(File::open(path).about(path.display())?);
    let (mut offset, mut line) = (0, Vec::new());
    while file.read_until(b'\n', &mut line).about(path.display())? > 0 {
        take(&line, offset)?;
        offset += line.len() as u64;
        line.clear();
    }
    Ok(())
}

fn parse(line: &[u8]) -> Option<Record> {
    serde_json::from_slice(line).ok().filter(|record: &Record| match &record.timing {
        Some(timing) => record.status == Status::Ok && !timing.samples_ns.is_empty(),
        None => record.status != Status::Ok,
    })
}

/// The cases that can still be read in a damaged line. It has two if it has lost its newline.
fn legible_cases(line: &[u8]) -> Vec<Case> {
    const FIELD: &str = r#""case":"#;
    let starts = memmem::find_iter(line, FIELD).map(|start| start + FIELD.len());
    let cases = starts.chain(memmem::find_iter(line, r#"{"workload":"#)).filter_map(|start| {
        Case::deserialize(&mut serde_json::Deserializer::from_slice(&line[start..])).ok()
    });
    IndexSet::<_>::from_iter(cases).into_iter().collect()
}

/// Each case has its last record, and none if that one is damaged.
pub fn read<T>(
    folder: &Path,
    description: &Description,
    keep: impl Fn(Record) -> T,
) -> Result<Contents<T>> {
    let (mut entries, mut problems) = (IndexMap::new(), IndexSet::new());
    let (mut damage, mut illegible) = (Vec::new(), Vec::new());
    let (mut number, mut problem) = (0, 0);
    each_line(&folder.join(RECORDS_FILE), |line, offset| {
        number += 1;
        if let Some(record) = parse(line) {
            let Record { case, timing, .. } = &record;
            let name = format!("{:?}", (&case.workload, &case.settings));
            problem = problems.insert_full(blake3::hash(name.as_bytes())).0;
            let revocable = timing.as_ref().filter(|timing| timing.verified == Verified::Sampled);
            let (digest, revocable) = (case.digest(), revocable.map(|_| Box::new(case.clone())));
            entries.insert(digest, Entry { problem, offset, revocable, kept: keep(record) });
            return Ok(());
        }
        let cases = legible_cases(line);
        cases.iter().for_each(|case| _ = entries.shift_remove(&case.digest()));
        illegible.extend(cases.is_empty().then_some((damage.len(), problem, offset)));
        let is_blank = line.trim_ascii().is_empty();
        damage.push(Damage { line: number, is_blank, cases, in_doubt: Vec::new() });
        Ok(())
    })?;
    // An unreadable line is explained if exactly one case is missing for each. Otherwise it may
    // have been a record that overruled a sampled one, so the earlier sampled records of its
    // problem are dropped.
    if description.cases != Some(entries.len() + illegible.len()) {
        for (index, problem, offset) in illegible {
            let doubtful = entries.extract_if(.., |_, entry| {
                entry.problem == problem && entry.offset < offset && entry.revocable.is_some()
            });
            damage[index]
                .in_doubt
                .extend(doubtful.filter_map(|(_, entry)| Some(*entry.revocable?)));
        }
    }
    Ok((entries, damage))
}

/// Where each case's last record lies, for reading a run of any length in little memory.
pub struct RecordIndex {
    path: PathBuf,
    description: Description,
    pub(super) entries: IndexMap<u128, Entry<()>>,
    pub(super) damage: Vec<Damage>,
}

impl RecordIndex {
    pub fn read(folder: &Path) -> Result<Self> {
        let description = read_description(folder)?;
        let (entries, damage) = read(folder, &description, drop)?;
        Ok(Self { path: folder.join(RECORDS_FILE), description, entries, damage })
    }

    pub fn completeness(&self) -> Completeness<'_> {
        Completeness { run: &self.description, recorded: self.entries.len(), damage: &self.damage }
    }

    /// Brings the cases of each problem together.
    pub fn by_problem(mut self) -> Self {
        self.entries.sort_by(|_, a, _, b| a.problem.cmp(&b.problem));
        self
    }

    pub fn records(&self) -> Result<impl Iterator<Item = Result<Record>>> {
        let mut file = BufReader::new(File::open(&self.path).about(self.path.display())?);
        let mut read = move |offset| {
            let mut line = Vec::new();
            file.seek(SeekFrom::Start(offset))?;
            file.read_until(b'\n', &mut line)?;
            std::io::Result::Ok(serde_json::from_slice(&line)?)
        };
        Ok(self.entries.values().map(move |entry| read(entry.offset).about(self.path.display())))
    }
}
