//! The backends that a benchmark compares.

use std::str::FromStr;

use serde::Serialize;
use sotto_crypto::{BackendSpec, SetupError, backends};

/// A list separated by commas, in which `all` is every backend with its default parameters.
#[derive(Debug, Clone, Serialize)]
pub struct Backends(pub Vec<BackendSpec>);

impl FromStr for Backends {
    type Err = SetupError;

    /// A backend's own parameters are separated by commas too: `a:x=1,y=2,b`.
    fn from_str(text: &str) -> Result<Self, SetupError> {
        let mut specs: Vec<String> = Vec::new();
        for piece in text.split(',') {
            match specs.last_mut().filter(|_| piece.contains('=') && !piece.contains(':')) {
                Some(spec) => spec.extend([",", piece]),
                None => specs.push(piece.into()),
            }
        }
        let names = specs.iter().flat_map(|spec| match spec.trim().eq_ignore_ascii_case("all") {
            true => backends().iter().map(|backend| backend.name()).collect(),
            false => vec![spec.as_str()],
        });
        names.map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_is_every_backend_and_may_stand_beside_others() {
        let Backends(specs) = "All,cgpw:epoch-ms=500,spread=4".parse().unwrap();
        let mut expected: Vec<_> = backends().iter().map(|backend| backend.name()).collect();
        expected.push("cgpw:epoch-ms=500,spread=4");
        assert_eq!(Vec::from_iter(specs.iter().map(BackendSpec::to_string)), expected);
        assert!("all,spread=4".parse::<Backends>().is_err());
    }
}
