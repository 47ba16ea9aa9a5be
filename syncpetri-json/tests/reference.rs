//! Holds this crate against serde_json.

#![cfg(feature = "serde")]

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use syncpetri_json::{Value, from_str, to_string};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Id(u16);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Unit,
    Newtype(Option<Box<Shape>>),
    Tuple(i64, u64, char),
    Struct { text: String, nothing: () },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    shapes: Vec<Shape>,
    by_id: BTreeMap<Id, Result<bool, [usize; 2]>>,
    by_name: BTreeMap<String, Vec<Id>>,
    time: Duration,
    path: PathBuf,
}

#[test]
fn each_reads_what_the_other_writes() {
    let text: String = (0..=0x7f).map(char::from).chain(['é', '🦀']).collect();
    let record = Record {
        shapes: vec![
            Shape::Newtype(None),
            Shape::Newtype(Some(Box::new(Shape::Unit))),
            Shape::Tuple(i64::MIN, u64::MAX, '"'),
            Shape::Struct { text, nothing: () },
        ],
        by_id: [(Id(1), Ok(true)), (Id(20), Err([0, 3]))].into(),
        by_name: [("[".to_owned(), vec![]), ("7".to_owned(), vec![Id(7)])].into(),
        time: Duration::new(3, 4),
        path: "a b/c".into(),
    };
    let ours = to_string(&record).unwrap();
    assert_eq!(serde_json::from_str::<Record>(&ours).unwrap(), record);
    let theirs = serde_json::to_string_pretty(&record).unwrap();
    assert_eq!(from_str::<Record>(&theirs).unwrap(), record);
}

#[test]
fn both_accept_and_refuse_the_same_texts() {
    let whole = r#" {"a" : [1.5e-3, -2 , null,true,false, {}], "\u00e9\ud83e\udd80\/": "é\n"} "#;
    let prefixes = whole.char_indices().map(|(end, _)| &whole[..end]);
    let wrong = [
        "[1,]",
        "[,1]",
        "[1 2]",
        "{1:2}",
        "1 1",
        "-",
        r#""\ud83e""#,
        r#""\é""#,
    ];
    let deep = "[".repeat(100_000);
    for text in prefixes.chain(wrong).chain([&*deep]) {
        let reference = serde_json::from_str::<serde_json::Value>(text);
        assert_eq!(text.parse::<Value>().is_ok(), reference.is_ok(), "{text}");
    }
    assert_eq!(
        whole.parse::<Value>().unwrap()["é🦀/"].as_str(),
        Some("é\n")
    );
}

#[test]
fn a_value_of_another_type_is_an_error() {
    let error = from_str::<Vec<Id>>("[true]").unwrap_err().to_string();
    assert_eq!(error, "expected a natural number, but found Bool(true)");
    assert!(from_str::<Id>("65536").is_err());
    assert!(to_string(&BTreeMap::from([((1, 2), 3)])).is_err());
}
