use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    link_with("-soname,libforebay.so.1");
    // Worker threads may outlive the last handle, so dlclose must not unmap their code.
    link_with("-z,nodelete");
    // Rust would also export the C functions of dependencies.
    link_with("--exclude-libs,ALL");
    // These two make the library 2.5 MB smaller, where the machine knows them.
    if env::var("HOST") == env::var("TARGET") {
        if glibc_minor() >= Some(36) {
            link_with("-z,pack-relative-relocs");
        }
        if links_with("--icf=all") == Some(true) {
            link_with("--icf=all");
        }
    }
}

fn link_with(flag: &str) {
    println!("cargo::rustc-cdylib-link-arg=-Wl,{flag}");
}

fn glibc_minor() -> Option<u32> {
    let version = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    String::from_utf8(version).ok()?.trim().strip_prefix("glibc 2.")?.parse().ok()
}

/// Whether an empty library links with the flag.
fn links_with(flag: &str) -> Option<bool> {
    let (mut rustc, flags) = (Command::new(env::var("RUSTC").ok()?), env::var("CARGO_ENCODED_RUSTFLAGS").ok()?);
    rustc.args([
        "-",
        "--crate-type=cdylib",
        "--out-dir",
        &env::var("OUT_DIR").ok()?,
        &format!("-Clink-arg=-Wl,{flag}"),
    ]);
    rustc
        .args(flags.split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Some(rustc.output().ok()?.status.success())
}
