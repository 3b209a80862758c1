//! Input past the stated limits of nesting and size is refused, and input just within them is taken.

use forebay::{Code, Filter};

use super::corpus::{Corpus, commit, condition, exercise, open};
use super::reseal;

#[test]
fn filters_have_limits() {
    let nested = |depth: usize| Filter::parse(&format!("{}v = 1{}", "(".repeat(depth), ")".repeat(depth)));
    let chained = |tests: usize| Filter::parse(&vec!["v = 1"; tests].join(" OR "));
    assert!(nested(150).is_ok() && chained(30_000).is_ok());
    let long = Filter::parse(&format!("k = '{}'", "x".repeat(16 << 20)));
    for refused in [nested(201), nested(1 << 20), chained(40_000), long, Filter::parse(&"NOT ".repeat(50_000))] {
        assert_eq!(refused.err().map(|error| error.code), Some(Code::Invalid));
    }
}

#[test]
fn a_deeply_nested_snapshot_is_refused() {
    let [corpus, _] = Corpus::both();
    let path =
        corpus.world.state().files.keys().rfind(|path| path.contains("/wide/snapshot/snapshot-")).cloned().unwrap();
    corpus.world.state().files.get_mut(&path).unwrap().0 = format!("{{\"other\": {}", "[".repeat(1 << 20)).into();
    let error = exercise(&corpus.world, &condition(), false).unwrap_err();
    assert!(error.code == Code::Corrupt && error.message.contains(&path), "{error:?}");
}

#[test]
fn a_deeply_nested_message_is_refused() {
    let [corpus, _] = Corpus::both();
    let message = reseal([&corpus.message[..5], b"\x81\xa1x", &[0x91; 1 << 20]].concat());
    assert_eq!(commit(&open(&corpus.world).unwrap(), 4, &message).unwrap_err().code, Code::Invalid);
}
