//! Who takes part in the run of one seed.

use std::{fmt, time::Duration};

use rand::{
    RngExt,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};
use sotto_crypto::backends;
use sotto_types::{ValidatorId, Weight, Weights};

use crate::{ACTORS, Cryptography, Role, weather::up_to};

/// Every seed that this divides runs real signatures and a real backend, each backend in turn.
const REAL_EVERY: u64 = 250;

#[derive(Debug, Clone)]
pub struct Plan {
    pub weights: Weights,
    pub cryptography: Cryptography,
    pub roles: Vec<Role>,
    pub clock_leads: Vec<Duration>,
    /// Whether some wallets send ciphertexts that are valid but do not decrypt.
    pub saboteur: bool,
}

impl Plan {
    pub(crate) fn new(seed: u64, cryptography: Option<Cryptography>, rng: &mut StdRng) -> Self {
        let size = [4, 4, 7, 7, 10][rng.random_range(0..5)];
        let heaviest = if rng.random() { 1 } else { 4 };
        let weights = (0..size).map(|_| Weight(rng.random_range(1..=heaviest))).collect();
        let weights = Weights::new(weights).expect("they are small and positive");

        let mut roles: Vec<_> = weights.iter().map(|(id, _)| Role::Honest(id)).collect();
        for id in choose_corrupt(&weights, rng) {
            let twins = rng.random_bool(0.25);
            let count = if twins { rng.random_range(0..2) } else { rng.random_range(1..4) };
            roles[id.index()] = Role::Corrupt(id, ACTORS.sample(rng, count).copied().collect());
            roles.extend(twins.then(|| roles[id.index()].clone()));
        }
        roles.extend(rng.random_bool(0.3).then_some(Role::Follower));

        let skew_us = [1, 5_000, 80_000][rng.random_range(0..3)];
        Self {
            clock_leads: roles.iter().map(|_| up_to(skew_us, rng)).collect(),
            cryptography: cryptography.unwrap_or_else(|| default_cryptography(seed)),
            saboteur: rng.random_bool(0.3),
            weights,
            roles,
        }
    }
}

/// Usually as much weight as the protocol tolerates, and sometimes none.
fn choose_corrupt(weights: &Weights, rng: &mut StdRng) -> Vec<ValidatorId> {
    let mut allowed = if rng.random_bool(0.85) { weights.tolerated().0 } else { 0 };
    let mut candidates: Vec<_> = weights.iter().collect();
    candidates.shuffle(rng);
    candidates
        .retain(|(_, weight)| allowed.checked_sub(weight.0).map(|rest| allowed = rest).is_some());
    candidates.into_iter().map(|(id, _)| id).collect()
}

fn default_cryptography(seed: u64) -> Cryptography {
    if !seed.is_multiple_of(REAL_EVERY) {
        return Cryptography::StandIn;
    }
    let backend = backends()[(seed / REAL_EVERY % backends().len() as u64) as usize];
    Cryptography::Real(backend.name().parse().expect("a backend's own name is a valid spec"))
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let weights: Vec<_> = self.weights.iter().map(|(_, weight)| weight.0).collect();
        match &self.cryptography {
            Cryptography::StandIn => write!(f, "weights {weights:?}, stand-in cryptography")?,
            Cryptography::Real(backend) => write!(f, "weights {weights:?}, backend {backend}")?,
        }
        for (index, role) in self.roles.iter().enumerate() {
            match role {
                Role::Honest(_) => {}
                Role::Corrupt(id, _) if id.index() != index => {
                    write!(f, "; node {index} is {id}'s twin")?
                }
                Role::Corrupt(_, actors) => write!(f, "; node {index} is corrupt {actors:?}")?,
                Role::Follower => write!(f, "; node {index} is a follower")?,
            }
        }
        Ok(())
    }
}
