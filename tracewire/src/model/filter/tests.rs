use proptest::prelude::*;

use super::*;

fn admits(text: &str) -> bool {
    let fields = [
        ("big", Value::Unsigned(u64::MAX)),
        ("low", Value::Signed(-3)),
        ("half", Value::Float(0.5)),
        ("single", Value::Float(0.1f32.into())),
        ("nan", Value::Float(f64::NAN)),
        ("name", Value::Text(b"eth0")),
        ("odd name", Value::Bool(true)),
        ("state", Value::Enum(6, &Some("DEAD"))),
        ("point", Value::Struct(&[("x", Value::Hex(16))])),
        ("list", Value::Array(&[("", Value::Unsigned(7)), ("", Value::Unsigned(8))])),
        ("either", Value::Variant("left", &Value::Unsigned(1))),
        ("gone", Value::Absent),
    ];
    let event = Event {
        name: Some("net:rx"),
        tid: Some(5),
        duration: Some(2_000_000),
        fields: Some(&fields),
        context: Some(&[("low", Value::Signed(9)), ("comm", Value::Text(b"kworker/1"))]),
        ..Event::default()
    };
    Matcher::new(&Criteria {
        names: vec![],
        filters: vec![text.parse().unwrap()],
        ..Criteria::default()
    })
    .admits(&event)
}

#[test]
fn what_holds() {
    for text in [
        "big == 0xffff_ffff_ffff_ffff && big > 18446744073709551614 && big > -1",
        "big < 18446744073709551616.0 && low < -2.5 && half < 1 && half == 5e-1",
        "name == 'net:rx' && fields.name == \"eth0\" && context.low == 9 && low == -3",
        "state == 'DEAD' && state == 6 && state != 'IDLE' && state =~ 'D*'",
        "point.x == 16 && list[1] == 8 && either == 1 && either.left == 1",
        "comm =~ 'kworker/?' && comm !~ 'ksoft*' && comm > 'k' && `odd name` == true",
        "tid == 5 && duration > 1.5ms && kind == 'instant' && nan != 1",
        "missing == 1 || low == -3",
        "low == 0 && low == 1 || !!(tid == 5)",
        "!(low == 0 && missing == 1)",
    ] {
        assert!(admits(text), "{text}");
    }
}

#[test]
fn what_is_lacking_passes_neither_a_test_nor_its_negation() {
    for text in
        ["missing == 1", "gone == 1", "list[2] == 1", "either.right == 1", "comm == 1", "pid == 1"]
    {
        assert!(!admits(text) && !admits(&format!("!({text})")), "{text}");
        assert!(!admits(&text.replace("==", "!=")), "{text}");
    }
}

#[test]
fn errors_point_at_their_place() {
    for (text, cause, carets) in [
        ("a = 1", "found `=`", "  ^"),
        ("a == IDLE", "in quotes", "     ^^^^"),
        ("é == 1x", "not a number", "     ^^"),
        ("(a == 1", "the filter ends", "       ^"),
        ("a == 'b", "not closed", "     ^^"),
        ("a == 1 and b", "found `and`", "       ^^^"),
    ] {
        let message = text.parse::<Filter>().unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
        assert!(message.ends_with(&format!("\n  {text}\n  {carets}")), "{message}");
    }
    assert!("(".repeat(100_000).parse::<Filter>().unwrap_err().to_string().contains("deep"));
}

proptest! {
    #[test]
    fn any_text_is_a_filter_or_a_usage_error(text in r#"[a-c0-9é .\[\]()!=<>~&|'"`\\x-]{0,16}"#) {
        match text.parse::<Filter>() {
            Ok(_) => prop_assert_eq!(admits(&text), admits(&format!("!!({text})"))),
            Err(error) => prop_assert_eq!(error.kind(), crate::ErrorKind::Usage),
        }
    }
}

#[test]
fn a_float_of_single_precision_equals_its_shortest_text() {
    assert!(admits("single == 0.1") && admits("single <= 0.1") && !admits("single > 0.1"));
    assert!(admits("half < 0.500000001") && !admits("half == 0.500000001"));
}
