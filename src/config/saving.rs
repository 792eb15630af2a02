//! Writes benches as TOML that reads back the same.

use std::fmt::Write;

use toml::Table;

use super::{Bench, Handle};
use crate::runtime::{Key, Value};

fn toml_value(value: &Value) -> toml::Value {
    match value {
        Value::Number(number) => toml::Value::Integer(*number as i64),
        Value::Text(text) => toml::Value::String(text.clone()),
    }
}

impl Bench {
    pub fn to_toml(&self) -> String {
        let mut text =
            format!("[[bench]]\nworkload = \"{}\"\n{}", self.workload.name(), self.keys());
        for rival in &self.rivals {
            let _ = write!(text, "\n[[bench.rival]]\n{}", rival.keys());
        }
        text
    }

    /// A line for each key of its table.
    fn keys(&self) -> String {
        let (mut table, mut last) = (Table::new(), Table::new());
        let (name, rival) = (self.workload.own_name(), self.workload.rival());
        table.extend(name.map(|name| ("name".into(), name.into())));
        match &self.workload {
            Handle::Named(_) => {}
            Handle::Custom(custom) => {
                table.extend(
                    toml::Value::try_from(&custom.source).map(|list| ("source".into(), list)),
                );
                let grid =
                    Vec::from_iter(rival.iter().flat_map(|own| &own.grid).map(|side| &*side.0));
                let size = custom.size_key();
                table.extend((!grid.is_empty()).then(|| (size.into(), grid.into())));
                last = Table::try_from(&custom.declared).unwrap_or_default();
                if let Some(judge) = custom.judge() {
                    last["reference"] =
                        Table::from_iter([("judge".into(), judge.0.clone().into())]).into();
                }
            }
            Handle::Command(command) => {
                table.insert("command".into(), command.line.0.clone().into());
                last.extend(
                    command.items.as_ref().map(|items| ("items".into(), items.0.clone().into())),
                );
                last.extend(command.clock.map(|clock| ("clock".into(), clock.to_string().into())));
                let constraints = command.constraints.iter().map(|own| own.0.clone()).collect();
                let lists = [("constraints", constraints), ("files", command.files.clone())];
                let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
                last.extend(lists.map(|(name, list)| (name.into(), list.into())));
            }
        }
        let [parameters, defines] = self.workload.macro_names();
        let mut macros =
            [("parameters", parameters, Table::new()), ("defines", defines, Table::new())];
        for (key, values) in &self.axes {
            let (name, mut list) =
                (key.name.to_string(), Vec::from_iter(values.iter().map(toml_value)));
            let value = if list.len() == 1 { list.remove(0) } else { list.into() };
            // A bench of just rivals has no variant of ours.
            let is_left_out = match name == Key::VARIANT {
                true => rival.is_some(),
                false => values.is_empty() || name == "bench",
            };
            match macros.iter_mut().find(|(_, names, _)| names.contains(&name)) {
                Some((.., own)) => _ = own.insert(name, value),
                None if is_left_out => {}
                None => _ = table.entry(name).or_insert(value),
            }
        }
        let macros = macros.into_iter().filter(|(.., own)| !own.is_empty());
        table.extend(macros.map(|(title, _, own)| (title.into(), own.into())).chain(last));
        if table.contains_key("steps") {
            table.retain(|name, _| !["kernel", "args"].contains(&name));
        }
        table.iter().map(|(name, value)| format!("{name} = {value}\n")).collect()
    }
}
