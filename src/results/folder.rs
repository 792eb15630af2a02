use std::{fs, path::Path};

use serde::Deserialize;

use super::{
    BenchDescription, Completeness, DESCRIPTION_FILE, Damage, Description, FILES, Record,
    description::FORMAT_VERSION, records_file,
};
use crate::{Error, Result, case::Case, error::About, runtime::Value, user};

/// A run, read back. The CSV and the histograms are made from these records, and never read.
#[derive(Clone, Debug)]
pub struct RunFolder {
    /// What `run.json` says.
    pub description: Description,
    /// The last record of each case.
    pub records: Vec<Record>,
    /// The lines of `records.jsonl` that hold no record.
    pub damage: Vec<Damage>,
    /// The custom benches, in a folder of either format.
    pub benches: Vec<BenchDescription>,
}

impl RunFolder {
    /// Reads a run, finished or not. Each case has its last record, and none if that one is damaged.
    pub fn open(folder: &Path) -> Result<Self> {
        let description = read_description(folder)?;
        let (entries, damage) = records_file::read(folder, &description, with_later_keys)?;
        let records = Vec::from_iter(entries.into_values().map(|entry| entry.kept));
        let benches = match description.format_version {
            1 => BenchDescription::of_format_1(folder, &records),
            _ => description.benches.clone(),
        };
        Ok(Self { description, records, damage, benches })
    }

    /// Whether every case has its record, and no line is damaged.
    pub fn is_finished(&self) -> bool {
        self.completeness().is_finished()
    }

    pub(crate) fn completeness(&self) -> Completeness<'_> {
        Completeness { run: &self.description, recorded: self.records.len(), damage: &self.damage }
    }

    /// How far an unfinished run has come, such as `2 of 20 cases`.
    pub(crate) fn unfinished(&self) -> Option<String> {
        (!self.is_finished()).then(|| self.completeness().count())
    }

    /// `None` for a built-in workload, and where a folder of format 1 has lost its config.
    pub(crate) fn bench(&self, case: &Case) -> Option<&BenchDescription> {
        self.benches.iter().find(|bench| case.workload == user::NAME && bench.has(case))
    }

    /// Whether the path is one of the files that a run writes in its folder.
    pub(crate) fn owns(path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| {
            FILES.iter().any(|name| path.ends_with(name))
                && path.with_file_name(DESCRIPTION_FILE).exists()
        })
    }
}

/// Fills in keys that older versions lacked. Rows without `hiding` were not blinded, and `msm` rows
/// without `curve` used BLS12-381.
fn with_later_keys(mut record: Record) -> Record {
    let Case { workload, settings, .. } = &mut record.case;
    if ["commit", "zkmatmul"].contains(&&**workload) && settings.get("hiding").is_none() {
        settings.0.push(("hiding".into(), Value::Text("false".into())));
    }
    if workload == "msm" && settings.get("curve").is_none() {
        let added = [("curve", "bls12_381"), ("precompute", "false")];
        settings.0.extend(added.map(|(key, value)| (key.into(), Value::Text(value.into()))));
    }
    record
}

pub fn read_description(folder: &Path) -> Result<Description> {
    #[derive(Deserialize)]
    struct Version {
        format_version: u32,
    }
    let (path, name) = (folder.join(DESCRIPTION_FILE), folder.display());
    if !path.is_file() {
        return Err(Error::Input(format!(
            "{name} is not a run folder: it has no {DESCRIPTION_FILE}"
        )));
    }
    let text = fs::read(&path).about(path.display())?;
    let Version { format_version } = serde_json::from_slice(&text).about(path.display())?;
    if format_version > FORMAT_VERSION {
        return Err(Error::Input(format!(
            "{name} has format version {format_version}, and this fieldbench reads up to \
             {FORMAT_VERSION}; upgrade it"
        )));
    }
    serde_json::from_slice(&text).about(path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_from_before_blinding_count_as_not_hiding() {
        let line = |workload: &str, settings: &str| {
            let text = format!(
                r#"{{"case":{{"workload":"{workload}","settings":[{settings}],
                "device":{{"backend":"cuda","index":0}},"tuning":{{"variant":"tuned","keys":[]}}}},
                "status":"skipped","note":"","items":1}}"#
            );
            with_later_keys(serde_json::from_str(&text).unwrap()).case.settings.to_string()
        };
        assert_eq!(line("commit", r#"["size",4]"#), "size=4 hiding=false");
        assert_eq!(line("zkmatmul", r#"["hiding","true"]"#), "hiding=true");
        assert_eq!(line("msm", r#"["size",4]"#), "size=4 curve=bls12_381 precompute=false");
    }
}
