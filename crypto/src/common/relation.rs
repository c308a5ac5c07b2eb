//! What a ciphertext proves about its points.
//!
//! Each point is a sum of secret scalars, the witnesses, times public bases. That is a linear map
//! φ, and Schnorr's proof works for any such map: the points are φ(witnesses), the commitments
//! φ(nonces), and a verifier recovers those as φ(responses) + challenge·points.

use blstrs::{G1Affine, Scalar};
use group::CurveAffine;

use super::Header;
use crate::{
    curve::{Affine, Group, Point, Rotate, Split, SplitBase, split_sum},
    kernel::{Field, Fp, Fp2, Packed, pack},
};

pub(crate) struct Relation {
    /// The digest of the encryption key.
    pub key: [u8; 32],
    pub has_epoch: bool,
    /// How many indices a ciphertext names, each below `domain`.
    pub choices: usize,
    pub domain: usize,
    pub witnesses: usize,
    pub in_g1: Equations<Fp>,
    pub in_g2: Equations<Fp2<Fp>>,
}

/// The points of a ciphertext that lie in one group.
pub(crate) struct Equations<S> {
    pub fixed: Vec<Affine<S>>,
    /// For [`Term::Indexed`], a base for each index.
    pub indexed: Vec<Affine<S>>,
    /// For [`Term::Scaled`], a factor for each index.
    pub factors: Vec<Scalar>,
    /// The terms of each point. The points that have only fixed bases determine the witnesses.
    pub sums: Vec<Vec<Term>>,
}

/// A witness times a base.
#[derive(Clone, Copy)]
pub(crate) enum Term {
    Fixed {
        witness: usize,
        base: usize,
    },
    /// The base that belongs to one of the ciphertext's indices.
    Indexed {
        witness: usize,
        choice: usize,
    },
    /// A fixed base times the factor of the ciphertext's first index.
    Scaled {
        witness: usize,
        base: usize,
    },
}

/// The input of φ for one ciphertext.
pub(super) struct Assignment<'a> {
    pub header: &'a Header,
    pub scalars: &'a [Scalar],
}

impl Relation {
    /// One point, [r]₁, with a proof of r.
    pub fn logarithm(key: [u8; 32]) -> Self {
        let in_g1 = Equations {
            fixed: vec![Affine::from(&G1Affine::generator())],
            sums: vec![vec![Term::Fixed { witness: 0, base: 0 }]],
            ..Equations::default()
        };
        let in_g2 = Equations::default();
        Self { key, has_epoch: false, choices: 0, domain: 0, witnesses: 1, in_g1, in_g2 }
    }
}

impl<S> Default for Equations<S> {
    fn default() -> Self {
        Self { fixed: Vec::new(), indexed: Vec::new(), factors: Vec::new(), sums: Vec::new() }
    }
}

impl<S: Field<Kernel = Fp>> Equations<S> {
    /// One point of φ, for an assignment in each lane. `times` multiplies a fixed base by a
    /// scalar in each lane; all else is constant-time.
    pub(super) fn image<F: Field>(
        &self,
        sum: &[Term],
        lanes: &[Assignment],
        times: impl Fn(usize, &mut dyn Iterator<Item = Scalar>) -> Point<F>,
    ) -> Point<F>
    where
        Point<F>: Rotate,
    {
        let scalars = |witness: usize| lanes.iter().map(move |lane| lane.scalars[witness]);
        let indices = |choice: usize| lanes.iter().map(move |lane| lane.header.indices[choice]);
        let terms = sum.iter().map(|term| match *term {
            Term::Fixed { witness, base } => times(base, &mut scalars(witness)),
            Term::Scaled { witness, base } => {
                let factors = indices(0).map(|index| self.factors[index]);
                times(base, &mut scalars(witness).zip(factors).map(|(a, b)| a * b))
            }
            Term::Indexed { witness, choice } => {
                let bases: Vec<_> = indices(choice).map(|index| self.indexed[index]).collect();
                let base = SplitBase::new(&pack::<Affine<F>, _>(&bases).to_point());
                split_sum([(&base, &Split::each(scalars(witness)))])
            }
        });
        terms.reduce(|sum, term| sum.plus(&term)).unwrap_or_else(Point::blank)
    }
}
