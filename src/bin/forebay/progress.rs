//! A progress bar on stderr, for work that lasts long enough to need one.

use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::app::App;

const DELAY: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub enum Unit {
    Bytes,
    Rows,
    Files,
}

/// Runs `work`, and meanwhile shows how much of it `done` reports. `total` is asked only once the bar is due.
pub fn showing<T>(
    app: &App,
    (title, unit): (&str, Unit),
    done: impl Fn() -> u64 + Send,
    total: impl Fn() -> Option<u64> + Send,
    work: impl FnOnce() -> T,
) -> T {
    if app.quiet || !stderr().is_terminal() {
        return work();
    }
    let (running, ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let goes_on = |pause| ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout);
            if !goes_on(DELAY) {
                return;
            }
            let bar = ProgressBar::no_length().with_style(style(unit, false)).with_prefix(title.to_string());
            let bar = bar.with_finish(ProgressFinish::AndClear);
            loop {
                if bar.length().is_none()
                    && let Some(total) = total()
                {
                    bar.set_style(style(unit, true));
                    bar.set_length(total);
                }
                bar.set_position(done().min(bar.length().unwrap_or(u64::MAX)));
                bar.tick();
                if !goes_on(TICK) {
                    return;
                }
            }
        });
        let _running = running;
        work()
    })
}

fn style(unit: Unit, has_total: bool) -> ProgressStyle {
    let amount = match unit {
        Unit::Bytes => "{bytes}",
        Unit::Rows => "{human_pos} rows",
        Unit::Files => "{human_pos} files",
    };
    let template = match has_total {
        true => format!("{{prefix}} [{{wide_bar}}] {{percent}}%  {amount}, {{eta}} left"),
        false => format!("{{prefix}} {{spinner}} {amount}, {{elapsed}}"),
    };
    ProgressStyle::with_template(&template).expect("the template is well formed").progress_chars("=> ")
}
