//! One level of a product: k blocks become 2k − 1 values, at points of one of two kinds.

use blstrs::Scalar;
use serde::{Deserialize, Serialize};

use super::{fourier::Fourier, toom::Toom};

/// The entry at a row and a column.
pub(super) type Matrix = Box<dyn Fn(usize, usize) -> Scalar>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Level {
    Toom { ways: u8 },
    Fourier { log_order: u8 },
}

impl Level {
    pub fn ways(self) -> usize {
        match self {
            Self::Toom { ways } => ways.into(),
            Self::Fourier { log_order } => (1 << log_order) / 2 + 1,
        }
    }

    pub fn points(self) -> usize {
        2 * self.ways() - 1
    }

    /// Row s holds, for each point, the product of the values there of Xⁱ and X^(s − i). It maps
    /// the weights of the points to the entries of the Hankel matrix that they stand for.
    pub fn moments(self) -> Matrix {
        match self {
            Self::Toom { ways } => dense(Toom::get(ways.into()).moments()),
            Self::Fourier { log_order } => Fourier::new(log_order).moments(),
        }
    }

    /// The inverse of [`Self::moments`].
    pub fn interpolation(self) -> Matrix {
        match self {
            Self::Toom { ways } => dense(Toom::get(ways.into()).interpolation()),
            Self::Fourier { log_order } => Fourier::new(log_order).interpolation(),
        }
    }
}

fn dense(rows: Vec<Vec<Scalar>>) -> Matrix {
    Box::new(move |row, column| rows[row][column])
}
