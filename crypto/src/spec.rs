//! The list of backends, and choosing one by `NAME` or `NAME:key=value,key=value`.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    Backend, SetupError, beat::Beat, btx::Btx, cgpw::Cgpw, per_tx::PerTx, plaintext::Plaintext,
};

/// Every backend; the first is the default.
pub fn backends() -> &'static [&'static dyn Backend] {
    &[&Btx, &Plaintext, &PerTx, &Beat::Plus, &Beat::Mev, &Cgpw, &Beat::Weighted]
}

/// A known backend with its parameters.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct BackendSpec {
    position: usize,
    parameters: BTreeMap<String, String>,
}

impl BackendSpec {
    pub fn backend(&self) -> &'static dyn Backend {
        backends()[self.position]
    }

    pub fn name(&self) -> &'static str {
        self.backend().name()
    }

    /// The value given for `key`, which is one of those that the backend lists.
    pub fn parameter(&self, key: &str) -> Option<&str> {
        self.parameters.get(key).map(String::as_str)
    }

    /// The number given for `key`, or else the first that the backend lists.
    pub(crate) fn number(&self, key: &str) -> usize {
        let listed = self.backend().parameters().iter().find(|(known, _)| *known == key);
        let value = self.parameter(key).or(listed.map(|(_, values)| values[0]));
        value.and_then(|value| value.parse().ok()).expect("the backend lists numbers for this key")
    }
}

impl FromStr for BackendSpec {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<Self, SetupError> {
        let (name, list) = text.split_once(':').unwrap_or((text, ""));
        let names = || backends().iter().map(|backend| backend.name());
        let position = names().position(|known| known.eq_ignore_ascii_case(name.trim()));
        let position = position.ok_or_else(|| SetupError::UnknownBackend {
            name: name.into(),
            known: names().collect::<Vec<_>>().join(", "),
        })?;
        let mut parameters = BTreeMap::new();
        for pair in list.split_terminator(',') {
            let (key, value) = pair
                .split_once('=')
                .ok_or_else(|| SetupError::Parameter(format!("{pair:?} is not key=value")))?;
            check_parameter(backends()[position], key, value)?;
            if parameters.insert(key.to_owned(), value.to_owned()).is_some() {
                return Err(SetupError::Parameter(format!("{key:?} is given twice")));
            }
        }
        Ok(Self { position, parameters })
    }
}

fn check_parameter(backend: &dyn Backend, key: &str, value: &str) -> Result<(), SetupError> {
    let (name, known) = (backend.name(), backend.parameters());
    let problem = match known.iter().find(|(known, _)| *known == key) {
        Some((_, values)) if values.contains(&value) => return Ok(()),
        Some((_, values)) => format!("{key} is {}, not {value:?}", values.join(" or ")),
        None if known.is_empty() => format!("{name} takes no parameters, and was given {key:?}"),
        None => {
            let keys: Vec<_> = known.iter().map(|(key, _)| *key).collect();
            format!("{name} has no parameter {key:?}; it takes {}", keys.join(", "))
        }
    };
    Err(SetupError::Parameter(problem))
}

impl fmt::Display for BackendSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.name().to_owned();
        for (index, (key, value)) in self.parameters.iter().enumerate() {
            text += &format!("{}{key}={value}", if index == 0 { ':' } else { ',' });
        }
        f.pad(&text)
    }
}

impl TryFrom<String> for BackendSpec {
    type Error = SetupError;
    fn try_from(text: String) -> Result<Self, SetupError> {
        text.parse()
    }
}

impl From<BackendSpec> for String {
    fn from(spec: BackendSpec) -> Self {
        spec.to_string()
    }
}
