//! What a buffer's `file` and `expected` may hold.

mod common;

use std::fs;

#[test]
fn a_file_is_taken_as_raw_only_if_it_is() {
    let folder = common::folder_with(&["examples/scramble.cl"]);
    for (argument, name, contents, message) in [
        ("type = 'u32', file", "data.csv", &b"1,2,3,4\n"[..], "data.csv: this is text that lists"),
        ("type = 'u32', expected", "out.npz", b"PK\x03\x04", "out.npz: this is an archive"),
        ("type = 'u32', file", "data.raw", b"1,2,3,4\n", "1 case\n"),
        ("type = 'u8', file", "words.txt", b"Call me Ishmael.\n", "1 case\n"),
    ] {
        let bench = "workload = 'custom'\nsource = 'scramble.cl'\nkernel = 'k'\nitems = 1";
        let config = format!("[[bench]]\n{bench}\nargs = [{{ {argument} = '{name}' }}]");
        fs::write(folder.path().join("k.toml"), config).unwrap();
        fs::write(folder.path().join(name), contents).unwrap();
        let arguments = "run k.toml --dry-run --device opencl:0 --set work_group_size=1";
        let run = common::fieldbench(folder.path(), arguments);
        assert!(run.messages.contains(message), "{}", run.messages);
    }
}
