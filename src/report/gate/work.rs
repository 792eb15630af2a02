//! Finds changes in a bench's arguments, launch or data, which could explain a change in its time.

use super::side::Side;

pub fn changes_of_work(old: &Side<'_>, new: &Side<'_>) -> Vec<String> {
    let (benches, tables) = (old.bench.zip(new.bench), old.named_table().zip(new.named_table()));
    let written = match (benches, tables) {
        (Some((then, now)), _) if then.work != now.work => Some("its `args` or its `launch` have"),
        (Some((then, now)), _)
            if then.expected.as_ref().zip(now.expected.as_ref()).is_some_and(|(a, b)| a != b) =>
        {
            Some("its `expected` has")
        }
        (_, Some((then, now))) if then.work != now.work => {
            Some("its arguments or its buffers have")
        }
        _ => None,
    };
    let files = new.data_files().iter().filter(|name| {
        let [then, now] = [old, new].map(|side| side.origin().hash_of_file(name));
        then.zip(now).is_some_and(|(then, now)| then != now)
    });
    let changes = written
        .map(String::from)
        .into_iter()
        .chain(files.map(|name| format!("the file {name} has")));
    changes.map(|change| format!("{change} changed, so the work may differ")).collect()
}
