//! The `forebay` command: looks at a table, or mends one, through the library's safe API.

#![deny(unsafe_code)]

mod aligned;
mod app;
mod args;
mod change;
mod describe;
mod encode;
mod health;
mod input;
mod list;
mod load;
mod mend;
mod output;
mod progress;
mod read;
mod settings;
mod trial;

use std::process::ExitCode;

use app::App;
use args::{Arguments, Command};
use clap::Parser;
use forebay::{Code, Error, Result};

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match App::new(&arguments.common).and_then(|app| run(&app, arguments.command)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::complain(&error.message);
            ExitCode::from(exit_code(error.code))
        }
    }
}

fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Ls(arguments) => list::tables(app, arguments),
        Command::Describe(arguments) => describe::describe(app, arguments),
        Command::Snapshots(arguments) => list::snapshots(app, arguments),
        Command::Files(arguments) => list::files(app, arguments),
        Command::Scan(arguments) => read::scan(app, arguments),
        Command::Follow(arguments) => read::follow(app, arguments),
        Command::Create(arguments) => load::create(app, arguments),
        Command::Load(arguments) => load::load(app, arguments),
        Command::Compact(arguments) => mend::compact(app, arguments),
        Command::Expire(arguments) => mend::expire(app, arguments),
        Command::Tag(arguments) => mend::tag(app, arguments),
        Command::Rollback(arguments) => mend::rollback(app, arguments),
        Command::RemoveOrphans(arguments) => mend::remove_orphans(app, arguments),
        Command::Check(arguments) => mend::check(app, arguments),
        Command::Try(arguments) => trial::run(app, arguments),
    }
}

/// 2 is also what clap exits with.
fn exit_code(code: Code) -> u8 {
    match code {
        Code::Internal => 1,
        Code::Invalid => 2,
        Code::NotFound => 3,
        Code::Exists => 4,
        Code::Unsupported => 5,
        Code::Conflict => 6,
        Code::Unavailable => 7,
        Code::Denied => 8,
        Code::Corrupt => 9,
        Code::OverBudget => 10,
        Code::CommitUnknown => 11,
        Code::Cancelled => 130,
    }
}

fn failure(code: Code, message: impl Into<String>) -> Error {
    Error { code, message: message.into() }
}
