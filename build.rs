//! The kernels and configs are embedded, so a change to one calls for a new build.

fn main() {
    for folder in ["cl", "cuda", "bench_configs"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
