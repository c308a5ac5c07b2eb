//! A TOML file's text, kept so that a mistake can be given its line and key.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;
use sotto_client::{Exit, output::escape};
use toml::Spanned;

use crate::sheet;

pub struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let unreadable = |error| Exit::Usage.because(format!("{}: {error}", path.display()));
        Ok(Self { path: path.into(), text: sheet::read_text(path).map_err(unreadable)? })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let message = escape(error.message().trim());
            match error.span() {
                Some(span) => self.mistake_at(span.start, message),
                None => self.mistake(message),
            }
        })
    }

    /// A mistake in the file as a whole.
    pub fn mistake(&self, problem: impl Display) -> anyhow::Error {
        Exit::Usage.because(format!("{}: {problem}", self.path.display()))
    }

    pub fn blame<T>(&self, value: &Spanned<T>, problem: impl Display) -> anyhow::Error {
        self.mistake_at(value.span().start, problem)
    }

    pub fn line_of<T>(&self, value: &Spanned<T>) -> usize {
        line_after(&self.text[..value.span().start])
    }

    /// The value is never shown: it may be a secret in the wrong place.
    fn mistake_at(&self, offset: usize, problem: impl Display) -> anyhow::Error {
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(offset));
        let key = key_between(before, after).map(|key| format!(", `{key}`")).unwrap_or_default();
        let (path, line) = (self.path.display(), line_after(before));
        Exit::Usage.because(format!("{path}, line {line}{key}: {problem}"))
    }
}

fn line_after(text: &str) -> usize {
    text.matches('\n').count() + 1
}

/// The key or table that starts at a place, or else the one whose value the place is in. It goes
/// by the text, since a file with bad syntax has no tree.
fn key_between<'a>(before: &'a str, after: &'a str) -> Option<&'a str> {
    let in_key = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let ahead = after.split(['=', ']', '\n']).next()?;
    let is_closed = after[ahead.len()..].starts_with(['=', ']']);
    let ahead = ahead.trim().trim_start_matches('[');
    if is_closed && !ahead.is_empty() && ahead.chars().all(in_key) {
        return Some(ahead);
    }
    let (behind, value) = before.rsplit_once('=')?;
    let is_in_list = value.trim_start().starts_with('[') && !value.contains(']');
    let key = behind.trim_end().rsplit(|c| !in_key(c)).next()?;
    (!key.is_empty() && (is_in_list || !value.contains('\n'))).then_some(key)
}
