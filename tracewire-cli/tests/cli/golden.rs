//! What earlier releases wrote. If one of these fails, mend the code and not the file.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::made_up::stdout;

fn events(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).expect("it is JSON")).collect()
}

#[test]
fn every_golden_trace_holds_its_events() {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/golden");
    let list = fs::read_to_string(golden.join("list.txt")).unwrap();
    for (answer, input) in list.lines().map(|line| line.split_once(' ').unwrap()) {
        let found = events(&stdout(&golden, &format!("convert --to jsonl -o - {input}")));
        let expected = events(&fs::read_to_string(golden.join(answer)).unwrap());
        assert!(!found.is_empty() && found.len() == expected.len(), "{input}");
        for (found, expected) in found.iter().zip(&expected) {
            // A later release may add keys.
            for (key, value) in expected.as_object().unwrap() {
                assert_eq!(&found[key], value, "`{key}` in {input}");
            }
        }
    }
    assert!(list.lines().count() >= 20);
}
