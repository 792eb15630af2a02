//! Tells a config's custom benches apart, by their names or their content and never by their places.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use serde_json::json;

use super::{Bench, Config, Handle};
use crate::{Error, Result, case::Workload, user::Custom};

const KEY: &str = "bench";

/// A hash of everything but the source and the values of the axes.
fn content(custom: &Custom) -> String {
    let keys =
        custom.keys().into_iter().filter(|key| ![KEY, "items", "grid"].contains(&&*key.name));
    let keys = BTreeSet::from_iter(keys.map(|key| (key.name, key.tunes)));
    blake3::hash(json!([custom.declared, keys]).to_string().as_bytes()).to_string()
}

/// Gives the key `bench` to each bench that has a name, and to unnamed ones that share a source but
/// differ. An error has the index of the bench at fault.
pub fn label_benches(benches: &mut [Bench]) -> Result<(), (usize, String)> {
    let (mut named, mut unnamed) = (HashMap::new(), HashMap::<String, HashSet<String>>::new());
    let mut commands = HashMap::new();
    for (index, bench) in benches.iter().enumerate() {
        if let Handle::Command(command) = &bench.workload {
            let key = (&command.name, command.name.is_none().then_some(&command.line.0));
            if *commands.entry(key).or_insert(command) != command {
                return Err((
                    index,
                    "a different bench has this command or name too; give each its own `name`"
                        .into(),
                ));
            }
        }
        let Some(custom) = bench.workload.custom() else { continue };
        let Some(name) = &custom.name else {
            unnamed.entry(custom.source.to_string()).or_default().insert(content(custom));
            continue;
        };
        let own = (&custom.source, content(custom));
        if *named.entry(name).or_insert_with(|| own.clone()) != own {
            let message = format!("a different bench has the name `{name}` too; give each its own");
            return Err((index, message));
        }
    }
    for bench in benches {
        let Handle::Custom(custom) = &mut bench.workload else { continue };
        let label = custom.name.clone().or_else(|| {
            (unnamed[&custom.source.to_string()].len() > 1)
                .then(|| format!("unnamed-{:.8}", content(custom)))
        });
        Arc::make_mut(custom).label = label;
        bench.axes.retain(|(key, _)| key.name != KEY);
        let defaults = Bench::with_defaults(bench.workload.clone()).axes;
        if let Some((place, axis)) =
            defaults.into_iter().enumerate().find(|(_, (key, _))| key.name == KEY)
        {
            bench.axes.insert(place, axis);
        }
    }
    Ok(())
}

impl Config {
    /// `--set` can leave benches out, and the rest must have the labels that the saved config gives them.
    pub fn relabel_benches(&mut self) -> Result<()> {
        label_benches(&mut self.benches).map_err(|(_, message)| Error::Input(message))
    }
}
