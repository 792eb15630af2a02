//! Records go by position, so a header that names their columns in another order is an error.

/// What people call the operands: the operand's name, words that say so, and letters that may.
const SYNONYMS: [(&str, &str, &str); 10] = [
    (
        "a",
        "base value val input operand number num message msg signature ciphertext generator \
         dividend numerator minuend lhs left first residue remainder",
        "x g r",
    ),
    (
        "b",
        "value val input operand number num divisor denominator den denom subtrahend rhs right \
         second residue remainder",
        "x y d r",
    ),
    ("exponent", "exp expo expon expt power pow", "e d k n p x y b"),
    ("modulus", "mod modulo moduli prime", "m n p q"),
    ("count", "shift amount bits places distance rotation rot cnt", "n k s b y"),
    ("m", "message msg plaintext plain pt", "x"),
    ("r", "randomness random rand rnd nonce", ""),
    ("n", "modulus mod key pk pubkey", ""),
    ("c", "ciphertext cipher ct", ""),
    ("p q", "modulus mod modulo prime factor", "m n"),
];

/// The operands that a column's heading could mean.
#[derive(Default)]
struct Meaning {
    places: Vec<usize>,
    is_word: bool,
}

impl Meaning {
    fn of(heading: &str, names: &[&str]) -> Self {
        let words = words(heading);
        let places = |test: &dyn Fn(&str) -> bool| {
            Vec::from_iter((0..names.len()).filter(|&place| test(names[place])))
        };
        let by_word = places(&|name| {
            let mut known = synonyms(name).0.split(' ').chain((name.len() > 1).then_some(name));
            known.any(|known| words.iter().any(|word| word == known))
        });
        // `a1` and `e0` number a series, and say nothing of a role, unless an operand has several columns.
        let is_numbered =
            heading.contains(char::is_numeric) && names.windows(2).all(|pair| pair[0] != pair[1]);
        let letter = words.first().filter(|word| !is_numbered || !"abe".contains(*word));
        let letter = letter.map_or("?", String::as_str);
        let is_power = names.contains(&"exponent");
        let by_letter = places(&|name| match names.contains(&letter) {
            true => name == letter,
            // In a power `b` may be the base and `m` the message, and elsewhere `n` is any number.
            false if name == "a" && letter == if is_power { "b" } else { "n" } => true,
            false if name == "a" && letter == "m" => is_power,
            false => synonyms(name).1.split(' ').any(|known| known == letter),
        });
        match by_word.is_empty() {
            true => Self { places: by_letter, is_word: false },
            // In `prime p` the letter says which.
            false
                if let [place] = places(&|name| words.iter().any(|word| word == name))[..]
                    && by_word.contains(&place) =>
            {
                Self { places: vec![place], is_word: true }
            }
            false => Self { places: by_word, is_word: true },
        }
    }
}

fn synonyms(name: &str) -> (&'static str, &'static str) {
    let row = SYNONYMS.iter().find(|row| row.0.split(' ').any(|own| own == name));
    row.map_or(("", ""), |row| (row.1, row.2))
}

/// In lower case, from `public_exponent`, `publicExponent` or `Exponent (hex)`.
fn words(heading: &str) -> Vec<String> {
    let characters = Vec::from_iter(heading.chars());
    let runs = characters.chunk_by(|a, b| {
        a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase())
    });
    runs.filter(|run| run[0].is_alphabetic())
        .map(|run| String::from_iter(run).to_lowercase())
        .collect()
}

fn separator(line: &str) -> Option<char> {
    [';', '\t', ',', '|'].into_iter().find(|&own| line.contains(own))
}

pub fn check_order(line: &str, names: &[&str]) -> Result<(), String> {
    let separator = separator(line);
    let headings = line.split(|c: char| separator.map_or(c.is_whitespace(), |own| c == own));
    let headings = Vec::from_iter(headings.filter(|heading| heading.contains(char::is_alphabetic)));
    let meanings = Vec::from_iter(headings.iter().map(|heading| Meaning::of(heading, names)));
    let known = Vec::from_iter(meanings.iter().enumerate().filter(|(_, m)| !m.places.is_empty()));
    let is_misplaced = match headings.len() == names.len() {
        // A title may have as many words as a record has numbers, and one of ours among them.
        true => known.iter().any(|(place, meaning)| {
            !meaning.places.contains(place)
                && (known.len() > 1 || meaning.is_word && separator.is_some())
        }),
        // Among other words, the order counts only if every operand is named.
        false => {
            known.len() == names.len()
                && (0..names.len())
                    .all(|place| known.iter().any(|(_, m)| m.places.contains(&place)))
                && known
                    .iter()
                    .zip(0..)
                    .any(|((_, meaning), place)| !meaning.places.contains(&place))
        }
    };
    match () {
        () if is_misplaced => Err(format!("the columns must be in the order {}", names.join(", "))),
        () if counts_back(&headings) => Err("numbered columns must be in rising order".into()),
        () => Ok(()),
    }
}

/// Nothing else says how many columns a matrix has, so a header with separators must name each of them.
pub fn check_count(line: &str, columns: usize) -> Result<(), String> {
    let Some(separator) = separator(line) else { return Ok(()) };
    let headings = Vec::from_iter(line.trim_end_matches(separator).split(separator));
    match headings.len() {
        count if count != columns => {
            Err(format!("the header names {count} columns, but a row has {columns}"))
        }
        _ if headings[0].trim_matches(['"', ' ']).is_empty() => Err(
            "the first column has no name, so it may only number the rows; remove it or name it"
                .into(),
        ),
        _ => Ok(()),
    }
}

/// Whether the headings are a series such as `limb_2, limb_1` that does not rise.
fn counts_back(headings: &[&str]) -> bool {
    let numbered = headings.iter().map(|heading| {
        let heading = heading.trim_matches(|c: char| !c.is_alphanumeric());
        let stem = heading.trim_end_matches(|c: char| c.is_ascii_digit());
        Some((stem, heading[stem.len()..].parse::<u64>().ok()?))
    });
    numbered.collect::<Option<Vec<_>>>().is_some_and(|series| {
        series.iter().all(|(stem, _)| *stem == series[0].0) && !series.is_sorted()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_refused_just_if_it_contradicts_the_order() {
        for (names, accepted, refused) in [
            (
                "a exponent modulus",
                "base,exp,mod / b e m / a,b,m / m,e,n / g,x,p / x,y,z / a,b,c / e0,e1,e2 / \
                 Exponent test data / Modulus and exponent of each key / value;power;prime / \
                 Modulus and exponent,, / # base exp mod",
                "modulus,base,exp / MOD;Base;EXP / m b e / n,e,m / exp,foo,bar / p,g,x / \
                 \"Modulus (hex)\",\"Base (hex)\",\"Exponent (hex)\" / # mod base exp / \
                 publicExponent,msg,rsa_modulus / base\tmodulus\tpower / Columns: mod base exp",
            ),
            (
                "a b",
                "x,y / x1,x2 / a1,a2 / n,d / dividend,divisor / value 1,value 2",
                "b,a / y,x / divisor,dividend / den,num / rhs lhs / x2,x1",
            ),
            ("a a b b", "a0,a1,b0,b1", "b0,b1,a0,a1 / a0,b0,a1,b1"),
            ("a modulus", "n,m / x,p / value,mod", "n,a / p,x / mod,value"),
            ("a count", "x,n / a,b / value,shift", "shift,value / k,x"),
            ("a b p q", "r1,r2,m1,m2 / a1,a2,n1,n2", "r1,m1,r2,m2 / a,p,b,q / a,b,q,p"),
            ("m r n", "plaintext,nonce,modulus", "n,m,r / key,msg,rand"),
            ("c p q", "ciphertext,prime p,prime q", "p,q,ct / ct,prime q,prime p"),
            ("", "limb_9,limb_10 / left,right", "limb_1,limb_0 / word[0],word[2],word[1]"),
        ] {
            let names = Vec::from_iter(names.split_whitespace());
            for (headers, is_ok) in [(accepted, true), (refused, false)] {
                for header in headers.split(" / ") {
                    assert_eq!(check_order(header, &names).is_ok(), is_ok, "{header}");
                }
            }
        }
    }
}
