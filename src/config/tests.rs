use proptest::prelude::*;

use super::*;
use crate::device::{Backend, DeviceInfo};

const MERKLE: &str = "[[bench]]\nworkload = \"merkle\"\n";

fn parse(name: &str, text: &str) -> Result<Config> {
    parse::parse(name, Path::new("."), text)
}

fn cases(config: &Config) -> Vec<String> {
    let problems = config.problems().unwrap();
    let lines = problems.iter().flat_map(|problem| {
        let tunings = problem
            .spaces
            .iter()
            .flat_map(|space| (0..space.size()).map(|index| space.tuning(index)));
        tunings.map(|tuning| format!("{}: {tuning}", problem.settings))
    });
    lines.collect()
}

fn overridden(text: &str, sets: &[&str]) -> Result<Config> {
    let mut config = parse("test.toml", text)?;
    config.apply(&Vec::from_iter(sets.iter().map(|set| set.parse().unwrap())))?;
    Ok(config)
}

#[test]
fn the_ranges_of_all_benches_share_one_limit() {
    let bench = "[[bench]]\nworkload = \"fixnum\"\ncount = { from = 1, to = 100000 }\n";
    let error = parse("", &bench.repeat(101)).err().unwrap().to_string();
    assert!(error.contains("may have 10000000 values in all"), "{error}");
}

#[test]
fn a_table_has_at_most_a_thousand_macros_of_each_kind() {
    for title in ["parameters", "defines"] {
        let with_macros = |count| {
            let macros = String::from_iter((0..count).map(|index| format!("M{index} = 1\n")));
            parse(
                "",
                &format!(
                    "[[bench]]\nworkload = \"command\"\ncommand = [\"true\"]\n[bench.{title}]\n{macros}"
                ),
            )
        };
        assert_eq!(cases(&with_macros(1000).unwrap()).len(), 1);
        assert!(with_macros(1001).err().unwrap().to_string().contains("may have 1000 entries"));
    }
}

#[test]
fn lists_multiply_and_repeats_count_once() {
    let text = format!("{MERKLE}leaves = [\"2^3\", 8, 0x10]\nwork_group_size = [1, 2]\n{MERKLE}");
    let expected = [
        "hash=rp64_256 leaves=8: tuned in groups of 1",
        "hash=rp64_256 leaves=8: tuned in groups of 2",
        "hash=rp64_256 leaves=16: tuned in groups of 1",
        "hash=rp64_256 leaves=16: tuned in groups of 2",
        "hash=rp64_256 leaves=2^16: tuned",
    ];
    assert_eq!(cases(&parse("", &text).unwrap()), expected);
    let as_windows_saves_it = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(cases(&parse("", &as_windows_saves_it).unwrap()), expected);
}

#[test]
fn a_key_that_does_not_apply_does_not_multiply() {
    let text = "[[bench]]\nworkload = \"rescue\"\nop = [\"merge\", \"hash\"]\nlength = [3, 4]";
    assert_eq!(cases(&parse("", text).unwrap()).len(), 3);
    let text = "[[bench]]\nworkload = \"ntt\"\nvariant = [\"tuned\", \"radix2\"]\nradix = [4, 8]";
    assert_eq!(cases(&parse("", text).unwrap()).len(), 3);
}

#[test]
fn mistakes_name_their_line_and_a_fix() {
    for (rest, line, expected) in [
        ("leafs = 4", 3, "did you mean `leaves`?"),
        ("\nvariant = [\"tuned\",\n\"subtre\"]", 5, "did you mean `subtree`?"),
        ("leaves = 1000", 3, "try 512 or 1024"),
        ("leaves = 0", 3, "a power of two from 2"),
        ("leaves = \"2^64\"", 3, "a power of two from 2"),
        ("leaves = -4", 3, "not `-4`"),
        ("leaves = []", 3, "at least one value"),
        ("work_group_size = 1.5", 3, "whole number"),
        ("seed = 2", 3, "top of the file"),
        ("[measure]\nmax_time = 2", 4, "such as \"500ms\""),
        ("[measure]\nmax_samples = 2\nmin_samples = 3", 5, "is above"),
        ("[[bench]]\nworklod = \"merkle\"", 4, "did you mean `workload`?"),
        ("[[bench]]\nworkload = \"merkel\"", 4, "did you mean `merkle`?"),
        ("leaves = ", 3, ""),
    ] {
        let message = parse("a.toml", &format!("{MERKLE}{rest}")).err().unwrap().to_string();
        assert!(message.contains(&format!("a.toml:{line}:")), "{message}");
        assert!(message.contains(expected), "{message}");
    }
    assert!(parse("a.toml", "# nothing").err().unwrap().to_string().contains("nothing to run"));
}

#[test]
fn an_override_reaches_the_benches_that_accept_it() {
    let both = format!("{MERKLE}[[bench]]\nworkload = \"rescue\"");
    let config = overridden(&both, &["variant=subtree", "leaves=2,4", "max_samples=3"]).unwrap();
    assert_eq!(
        cases(&config),
        ["hash=rp64_256 leaves=2: subtree", "hash=rp64_256 leaves=4: subtree"]
    );
    assert_eq!((config.options.min_samples(), config.options.max_samples()), (3, 3));

    let config = overridden(MERKLE, &["count=5", "workload=rescue"]).unwrap();
    assert_eq!(cases(&config), ["hash=rp64_256 op=permute count=5: tuned"]);
    for sets in [&["count=5"][..], &["leaves=2,3"], &["seed=1,2"], &["leaves=2", "leaves=4"]] {
        assert!(overridden(MERKLE, sets).is_err(), "{sets:?}");
    }
}

#[test]
fn a_huge_matrix_is_refused_before_it_is_expanded() {
    let list = format!("{:?}", Vec::from_iter(1..=10_000));
    let keys = format!("count = {list}\nlength = {list}\nwork_group_size = {list}");
    let config = parse("", &format!("[[bench]]\nworkload = \"rescue\"\n{keys}")).unwrap();
    assert!(config.problems().err().unwrap().to_string().contains("more than 1000000 cases"));
}

#[test]
fn a_size_may_be_any_constant_expression() {
    let sizes = r#"["1<<4", "2**4", "2 ^ 4", "4*4", "0x10", "max(2, 16)", "016"]"#;
    let config = overridden(&format!("{MERKLE}leaves = {sizes}"), &["seed=1<<20"]).unwrap();
    assert_eq!(cases(&config), ["hash=rp64_256 leaves=16: tuned"]);
    assert_eq!(config.options.seed, 1 << 20);
    for bad in ["true", "'2 > 1'", "'16.0'", "'1,024'", "'2^-4'", "'leaves'"] {
        assert!(parse("", &format!("{MERKLE}leaves = {bad}")).is_err(), "{bad}");
    }
}

#[test]
fn an_override_splits_only_between_values() {
    for values in [
        &["min(1,2)", "3"][..],
        &["k<1,2>", "k<a<1,2>>", "k <(1>2),3>"],
        &["1<<4", "N<<1", "N>>1"],
        &["1<2", "a<=b", "c>=d", "e<f"],
        &["f(a<b,c)", "d>e"],
        &["{1,2}", "x[1,2]", "\"a,(\"", "','", ""],
    ] {
        assert_eq!(format!("V={}", values.join(",")).parse::<Override>().unwrap().values, values);
    }
    assert!("V=min(1,2".parse::<Override>().is_err() && "V=1,2)".parse::<Override>().is_err());
}

fn custom(rest: &str) -> Config {
    let start = "[[bench]]\nworkload = 'custom'\nsource = 'examples/scramble.cl'\nkernel = 'k'";
    parse("", &format!("{start}\nargs = []\n{rest}")).unwrap()
}

#[test]
fn backtracking_keeps_just_the_cases_that_meet_the_constraints() {
    let config = custom(
        "grid = ['8x4', '16x6']\nwork_group_size = [4, '4x2', '2x2x2']\n\
         defines = { A = [0, 1, 2, 3], PADDED = [true, false], T = ['float', 'half'] }\n\
         constraints = ['A != 0 or PADDED and T == \"none\"', 'grid_y % A == 0', 'items > 32 or A < 2',\n\
                        'group_x * A <= 8 or not PADDED', 'work_group_size > 4 or T == \"half\"']",
    );
    let device = DeviceInfo::model_h100(Backend::Cuda);
    let counts = config.problems().unwrap().into_iter().map(|problem| {
        let space = &problem.spaces[0];
        let all = (0..space.size()).map(|index| space.tuning(index));
        let admitted =
            Vec::from_iter(all.filter(|tuning| problem.admits(&device, tuning).unwrap()));
        assert_eq!(Vec::from_iter(problem.tunings_on(&device).map(Result::unwrap)), admitted);
        admitted.len()
    });
    assert_eq!(Vec::from_iter(counts), [10, 27]);
}

#[test]
fn the_limit_counts_the_cases_that_constraints_leave() {
    let list = format!("{:?}", Vec::from_iter(1..=100));
    let config = custom(&format!(
        "items = 1\nwork_group_size = 1\nconstraints = ['A == B', 'B == C', 'C == D']\n\
         defines = {{ A = {list}, B = {list}, C = {list}, D = {list} }}"
    ));
    let problems = config.problems().unwrap();
    assert_eq!(problems[0].count_on(&[DeviceInfo::model_h100(Backend::Cuda)]).unwrap(), 100);
    let refusal = |cases, steps| matrix::require_few_cases(&problems, cases, steps).unwrap_err();
    assert!(refusal(99, 40_000).to_string().contains("more than 99 cases"));
    assert!(refusal(100, 30_000).to_string().contains("more than 30000 steps"));
}

#[test]
fn embedded_configs_equal_their_resolved_form() {
    assert!(embedded_names().any(|name| name == "quick"));
    for name in embedded_names() {
        let config = Config::load(Path::new(name)).unwrap();
        let resolved = parse(name, &config.to_toml()).unwrap();
        assert_eq!(cases(&resolved), cases(&config));
        assert_eq!(resolved.to_toml(), config.to_toml());
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(512))]

    #[test]
    fn any_value_is_taken_or_blamed_on_its_line(value in "[0-9\"^\\[\\], é_x{}=.-]{0,10}") {
        match parse("a.toml", &format!("{MERKLE}leaves = {value}")) {
            Ok(config) => prop_assert!(!cases(&config).is_empty()),
            Err(error) => prop_assert!(error.to_string().contains("a.toml:3:"), "{error}"),
        }
    }
}
