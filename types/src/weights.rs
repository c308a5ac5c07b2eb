//! A committee's weights and the thresholds that follow from them.

use crate::{ValidatorId, Weight};

pub const MAX_VALIDATORS: usize = 256;
/// Each unit of weight is a decryption share, so keys and messages grow with the total.
pub const MAX_TOTAL_WEIGHT: Weight = Weight(4096);

/// The weight of each validator, the same for voting and for decrypting.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Weights {
    each: Vec<Weight>,
    total: Weight,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum WeightsError {
    #[error("a committee has 1 to {MAX_VALIDATORS} validators, not {0}")]
    Size(usize),
    #[error("validator {0} has weight 0; the least is 1")]
    Zero(usize),
    #[error("the total weight is {0}; the limit is {MAX_TOTAL_WEIGHT}")]
    Total(Weight),
}

impl Weights {
    pub fn new(each: Vec<Weight>) -> Result<Self, WeightsError> {
        if !(1..=MAX_VALIDATORS).contains(&each.len()) {
            return Err(WeightsError::Size(each.len()));
        }
        if let Some(index) = each.iter().position(|weight| weight.0 == 0) {
            return Err(WeightsError::Zero(index));
        }
        let total = each.iter().copied().sum();
        if total > MAX_TOTAL_WEIGHT {
            return Err(WeightsError::Total(total));
        }
        Ok(Self { each, total })
    }

    /// A committee in which everyone has weight one.
    pub fn equal(validators: usize) -> Result<Self, WeightsError> {
        if validators > MAX_VALIDATORS {
            return Err(WeightsError::Size(validators));
        }
        Self::new(vec![Weight(1); validators])
    }

    pub fn validators(&self) -> usize {
        self.each.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (ValidatorId, Weight)> {
        (0..).map(ValidatorId).zip(self.each.iter().copied())
    }

    /// Zero for anyone outside the committee.
    pub fn of(&self, validator: ValidatorId) -> Weight {
        self.each.get(validator.index()).copied().unwrap_or_default()
    }

    /// The joint weight of `validators`, which must be distinct.
    pub fn sum(&self, validators: impl IntoIterator<Item = ValidatorId>) -> Weight {
        validators.into_iter().map(|validator| self.of(validator)).sum()
    }

    pub fn total(&self) -> Weight {
        self.total
    }

    /// The least weight above two thirds: it certifies, commits and decrypts.
    pub fn quorum(&self) -> Weight {
        Weight(2 * self.total.0 / 3 + 1)
    }

    /// The greatest weight below a third: what may be Byzantine.
    pub fn tolerated(&self) -> Weight {
        Weight(self.total.0 - self.quorum().0)
    }
}
