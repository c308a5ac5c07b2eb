//! Progress bars, drawn on stderr when it is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar that clears itself when dropped.
pub fn bar(label: impl Into<String>, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("   {msg} {bar:30.cyan/dim} {eta} left");
    let style = style.expect("the template is well formed").progress_chars("━━─");
    let bar = ProgressBar::new(length).with_style(style).with_message(label.into());
    bar.with_finish(ProgressFinish::AndClear)
}

/// Sleeps for `span` behind a bar.
pub async fn wait(label: impl Into<String>, span: Duration) {
    const STEP: Duration = Duration::from_millis(200);
    let (start, bar) = (tokio::time::Instant::now(), bar(label, span.as_millis() as u64));
    while let Some(left) = span.checked_sub(start.elapsed()) {
        bar.set_position(start.elapsed().as_millis() as u64);
        tokio::time::sleep(left.min(STEP)).await;
    }
}
