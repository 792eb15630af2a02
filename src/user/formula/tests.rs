use super::*;

fn variables() -> Variables {
    let mut variables = Variables::default();
    for (name, number) in [("items", 1000), ("A", 4), ("ZERO", 0), ("TOP", u64::MAX)] {
        variables.set(name, &Value::Number(number));
    }
    for (name, text) in [
        ("P", "0xffffffff00000001"),
        ("PADDED", "false"),
        ("T", "float"),
        ("SCALE", "1.5f"),
        ("OCTAL", "010"),
        ("SHIFTED", "(1u << 3)"),
        ("WRAPPED", "-1u"),
        ("LIMIT", "ULONG_MAX"),
        ("DERIVED", "A*2"),
    ] {
        variables.set(name, &Value::Text(text.into()));
    }
    variables
}

fn value(text: &str) -> Result<String, String> {
    Formula(text.into()).evaluate(&variables()).map(|value| value.to_string())
}

#[test]
fn arithmetic_is_exact() {
    for (text, expected) in [
        ("2 * 2^10 + items / 64", "2063"),
        ("log2(1) + log2(2^63)", "63"),
        ("ceil(log2(2^60 + 1)) + floor(log2(2^60 - 1))", "120"),
        ("ceil_div(items, 64) + max(1, 2^3 / 2, -9)", "20"),
        ("2^64-2^32+1", "18446744069414584321"),
        ("P - 1", "18446744069414584320"),
        ("TOP * TOP % P", "18446744056529682436"),
        ("2**3^2", "512"),
        ("-2^2", "-4"),
        ("2^-1", "0.5"),
        ("(-1)^(2^70 + 1)", "-1"),
        ("1 << 2 + 2 | 3 & 6", "18"),
        ("-7 >> 9999", "-1"),
        ("-7 / 2", "-3"),
        ("-7 % 2", "-1"),
        ("-7 // 2", "-4"),
        ("7 / 2.0", "3.5"),
        ("float(7) / 2", "3.5"),
        ("ceil(1e-1) + floor(-.5) + int(-2.9) + abs(-3)", "1"),
        ("1_000 + 0XfF + 010", "1265"),
        ("-0.0", "-0.0"),
        ("-inf", "-inf"),
        ("ZERO or 5", "5"),
        ("(ZERO || 5) + (A > 1)", "2"),
        ("1 if ZERO else 2 if ZERO else 3", "3"),
        ("OCTAL + SHIFTED + SCALE", "17.5"),
    ] {
        assert_eq!(value(text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn constraints_mean_what_they_do_in_c_and_in_python() {
    for (text, expected) in [
        ("2 <= A <= 8", true),
        ("2 <= A <= 3", false),
        ("5 <= A <= 1 / ZERO", false),
        ("A == 4 == A", true),
        ("A < 8 == true", true),
        ("PADDED == ZERO == True", false),
        ("A > 8 != (ZERO > 1)", false),
        ("ZERO == 0 || items % ZERO == 0", true),
        ("ZERO and items % ZERO == 0", false),
        ("PADDED == false && PADDED == 0 && PADDED == False && PADDED == \"false\"", true),
        ("PADDED", false),
        ("A % 3", true),
        ("not A == 5", true),
        ("!A == 5", false),
        ("not (A == 4 and items == 1000)", false),
        ("A & 1 == 0", true),
        ("A in [1, 2, 4,] and A not in (3, 5) and not A in []", true),
        ("T == 'float' and T != \"double\" and T != 4 and T in ['half', 'float']", true),
        ("SCALE == '1.5f' and LIMIT == 'ULONG_MAX'", true),
        ("A == 4.0", true),
        ("2^53 + 1 > 2.0^53", true),
        ("TOP == TOP - 1", false),
    ] {
        assert_eq!(Formula(text.into()).holds(&variables()), Ok(expected), "{text}");
    }
}

#[test]
fn mistakes_are_named() {
    let deep = "(".repeat(500);
    for (text, expected) in [
        ("items / 0", "division by zero"),
        ("items % ZERO", "division by zero"),
        ("1.0 // 0", "division by zero"),
        ("log2(0)", "a whole number from 1"),
        ("ceil_div(1, 0)", "division by zero"),
        ("9^9^9", "overflow"),
        ("1 << 2^40", "overflow"),
        ("1e200 * 1e200", "overflow"),
        ("1 << -1", "negative"),
        ("1.5 & 1", "`&` takes integers"),
        ("itemz", "`itemz` is not a key or a define"),
        ("A = 4", "write `==`"),
        ("A ? 1 : 2", "a if condition else b"),
        ("1 if A", "expected `else` at the end"),
        ("4 A", "expected an operator before `A`"),
        ("A < 5 in [1]", "brackets"),
        ("sqrt(4)", "no function `sqrt`"),
        ("min(4)", "two or more"),
        ("T + 1", "`float` is text"),
        ("DERIVED == 8", "`A*2` is text"),
        ("LIMIT == TOP", "`ULONG_MAX` is text"),
        ("WRAPPED < 0", "`-1u` is text"),
        ("", "expected a number or a name"),
        (&deep, "expected a number or a name"),
        (&format!("{deep}1"), "500 characters"),
    ] {
        let message = value(text).unwrap_err();
        assert!(message.contains(expected), "{text} gave {message}");
    }
    assert!(Formula("1 or itemz".into()).check(&variables()).is_err());
}

#[test]
fn a_value_must_fit_its_use() {
    let size = |text: &str| Formula(text.into()).size(&variables()).ok();
    assert_eq!(size("2^64-1"), Some(u64::MAX));
    for bad in ["2^64", "items - items", "-1", "1.5", "items > 1", "T"] {
        assert_eq!(size(bad), None, "{bad}");
    }
    for (text, element, expected) in [
        ("1.0 / 4", Element::F32, Some(0x3e80_0000)),
        ("inf", Element::F32, Some(0x7f80_0000)),
        ("1e39", Element::F32, None),
        ("-128", Element::I8, Some(-128i64 as u64)),
        ("-2^63", Element::I64, Some(1 << 63)),
        ("2^63", Element::I64, None),
        ("P", Element::U64, Some(0xffff_ffff_0000_0001)),
        ("!PADDED", Element::U8, Some(1)),
        ("256", Element::U8, None),
        ("-1", Element::U32, None),
        ("2.0", Element::U32, None),
    ] {
        assert_eq!(Formula(text.into()).bits(element, &variables()).ok(), expected, "{text}");
    }
}

#[test]
fn a_define_is_worked_out_unless_it_is_c() {
    for (text, expected) in [
        ("2^4", "16"),
        ("2**4", "16"),
        ("1 + 2", "3"),
        ("1<<40", "1099511627776"),
        ("min(1,2)", "1"),
        ("1-3", "-2"),
        ("2.0^-2", "0.25"),
        ("2^64-2^32+1", "0xffffffff00000001"),
        ("18446744069414584321", "0xffffffff00000001"),
        ("True", "true"),
    ] {
        assert_eq!(Formula::macro_text(text).as_deref(), Ok(expected));
        assert_eq!(define::value(text), define::value(expected));
    }
    for c in [
        "1.5f",
        "1.50",
        "-1e3",
        "010",
        "010+1",
        "0xff",
        "(0x80000000|1)",
        "0xf0^0x0f",
        "1u<<3",
        "~0",
        "float",
        "a^b",
        "min",
        "ULONG_MAX",
        "true",
        "-1",
        "1,2",
        "{1, 2}",
        "'a'",
        "\"2^4\"",
        "float(1)",
        "1.0/0.0",
        "inf",
        "",
        "4 // four",
    ] {
        assert_eq!(Formula::macro_text(c).as_deref(), Ok(c));
    }
    for (text, expected) in [("2^64", "does not fit 64 bits"), ("1/0", "division by zero")] {
        assert!(Formula::macro_text(text).unwrap_err().contains(expected));
    }
}
