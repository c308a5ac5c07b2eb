//! Users' words, checked once so that they can go into any path, unit, manifest or command.

use std::fmt;

use serde::Deserialize;
use sotto_client::output::escape;

/// With a chain's name, it must fit the 52 characters of a StatefulSet's.
const MAX_NAME: usize = 30;
/// The longest value of a Kubernetes label.
const MAX_REGION: usize = 63;

/// A DNS label in lower case, in which no shell, systemd or YAML finds anything special.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

/// Any one line of printable text. It is quoted wherever it is written.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Region(String);

impl Default for Name {
    fn default() -> Self {
        Self("sotto".into())
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase();
        let is_label = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && !name.ends_with('-')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        (is_label && name.len() <= MAX_NAME).then_some(Self(name)).ok_or_else(|| {
            format!(
                "a name has up to {MAX_NAME} ASCII letters, digits and inner hyphens, and starts \
                 with a letter"
            )
        })
    }
}

impl TryFrom<String> for Region {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        let is_plain = (1..=MAX_REGION).contains(&text.len()) && escape(text) == text;
        is_plain.then(|| Self(text.into())).ok_or_else(|| {
            format!("a region is 1 to {MAX_REGION} bytes of printable text, with no backslash")
        })
    }
}

impl Region {
    pub fn is_kubernetes_label(&self) -> bool {
        let is_plain = |c: char| c.is_ascii_alphanumeric();
        self.0.starts_with(is_plain)
            && self.0.ends_with(is_plain)
            && self.0.chars().all(|c| is_plain(c) || "-_.".contains(c))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
