//! Files that are made from the source must not drift from it. `make generate` writes them anew.

use std::path::Path;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn check(path: &str, made: &str) {
    if std::env::var_os("FOREBAY_GENERATE").is_some() {
        std::fs::write(root().join(path), made).unwrap();
    }
    assert!(std::fs::read_to_string(root().join(path)).unwrap() == made, "{path} is out of date: run `make generate`");
}

#[test]
fn the_header_matches_the_source() {
    let config = cbindgen::Config::from_file(root().join("cbindgen.toml")).unwrap();
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root().join("src/ffi/mod.rs"))
        .generate()
        .unwrap()
        .write(&mut header);
    check("include/forebay.h", &String::from_utf8(header).unwrap());
}

#[test]
fn the_pages_of_options_match_the_source() {
    for (path, tables) in
        [("docs/options.md", forebay::options_reference()), ("docs/support.md", forebay::refused_reference())]
    {
        let page = std::fs::read_to_string(root().join(path)).unwrap();
        let introduction = &page[..page.find("\n### ").unwrap_or(page.len())];
        check(path, &format!("{introduction}{tables}"));
    }
}
