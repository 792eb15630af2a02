//! Which NVRTC a card gets, with stand-ins for NVIDIA's libraries.

mod common;

use std::{fs, process::Command};

use common::{Outcome, assert_contains, command, outcome};

/// Lists a card for each of `CARDS`. Attributes 75 and 76 are the compute capability.
const DRIVER: &str = r#"
#include <string.h>
static const int cards[] = {CARDS};
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
int cuDeviceGetCount(int *count) { *count = sizeof cards / sizeof *cards; return 0; }
int cuDeviceGet(int *card, int index) { *card = index; return 0; }
int cuDeviceGetName(char *name, int length, int card) { strcpy(name, "Card"); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int card) { *bytes = 1 << 30; return 0; }
int cuDeviceGetAttribute(int *value, int which, int card) {
    *value = which == 75 ? cards[card] / 10 : which == 76 ? cards[card] % 10 : 64;
    return 0;
}"#;

const NVRTC: &str = r"
#include <string.h>
static const int cards[] = {CARDS};
int nvrtcVersion(int *major, int *minor) { *major = VERSION / 10; *minor = VERSION % 10; return 0; }
int nvrtcGetNumSupportedArchs(int *count) { *count = sizeof cards / sizeof *cards; return 0; }
int nvrtcGetSupportedArchs(int *all) { memcpy(all, cards, sizeof cards); return 0; }";

/// Runs with the driver's version and cards, and each NVRTC in a folder of its own.
fn with_libraries(driver: (u32, &str), nvrtcs: &[u32], arguments: &str) -> Outcome {
    let root = tempfile::tempdir().unwrap();
    let build = |folder: &str, name: &str, source: &str, version: u32, cards: &str| {
        let folder = root.path().join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("library.c"), source).unwrap();
        let mut cc = Command::new("cc");
        cc.current_dir(&folder).args(["-shared", "-fPIC", "library.c", "-o", name]);
        cc.args([format!("-DVERSION={version}"), format!("-DCARDS={cards}")]);
        assert!(cc.status().unwrap().success());
        folder
    };
    let mut folders = vec![build("driver", "libcuda.so", DRIVER, driver.0, driver.1)];
    for &version in nvrtcs {
        let cards = match version {
            120 => "70,75,90",
            129 => "70,75,90,120",
            _ => "75,90,120",
        };
        let name = format!("libnvrtc.so.{}", version / 10);
        folders.push(build(&version.to_string(), &name, NVRTC, version, cards));
    }
    // These hide any NVRTC that the machine has.
    for name in ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"] {
        folders.push(build("last", name, "", 0, ""));
    }
    let mut command = command(root.path(), arguments);
    command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap());
    outcome(command.write_stdin("1 2\n"))
}

#[test]
fn each_card_gets_the_newest_nvrtc_that_fits_it_and_the_driver() {
    for (driver, nvrtcs, expected) in [
        ((12040, "90"), [134, 129], &["CUDA 12.4, NVRTC 12.9"][..]),
        ((13000, "70,90"), [129, 134], &["CUDA 13.0, NVRTC 12.9", "CUDA 13.0, NVRTC 13.4"]),
        ((12080, "120"), [120, 129], &["CUDA 12.8, NVRTC 12.9"]),
    ] {
        let out = with_libraries(driver, &nvrtcs, "devices").out;
        for (index, expected) in expected.iter().enumerate() {
            let row = out.lines().find(|line| line.starts_with(&format!("cuda:{index}")));
            assert_contains(row.unwrap_or(&out), expected);
        }
    }
}

#[test]
fn a_card_that_no_nvrtc_fits_is_left_out_with_what_to_install() {
    for (driver, nvrtcs, expected) in [
        ((13000, "70"), &[134][..], "NVRTC 13.4 does not compile for sm_70. Install version 12.9"),
        ((13000, "120"), &[120], "NVRTC 12.0 does not compile for sm_120. Install version 13"),
        ((12040, "90"), &[134], "NVRTC 13.4 needs a driver for CUDA 13. Install version 12.9"),
        ((11080, "90"), &[129], "Install a driver for CUDA 12"),
        ((13000, "90"), &[], "does not load. Install version 13"),
    ] {
        let out = with_libraries(driver, nvrtcs, "devices").out;
        assert_contains(&out, expected);
        assert!(!out.contains("cuda:0"), "{out}");
    }
    let out = with_libraries((13000, "70,90"), &[134], "devices").out;
    assert!(out.contains("cuda:1") && out.contains("Card 0 is left out"), "{out}");
    let sum = with_libraries((13000, "70"), &[134], "compute fixnum --set op=add --set bits=32");
    assert_eq!((sum.code, sum.out.trim()), (0, "3 0"), "{}", sum.messages);
}
