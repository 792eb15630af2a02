use proptest::prelude::*;

use super::*;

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
