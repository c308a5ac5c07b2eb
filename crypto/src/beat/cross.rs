//! The cross terms: at each position of a sub-batch, the function under the others' keys.

use super::{
    Beat,
    keys::{NodeKey, Part},
    placement::Member,
};
use crate::{
    Batch, Cancel, SetupError,
    common::keys,
    curve::{Affine, Partners},
    kernel::{Fp, Fp12, Kernel, Packed, unpack_all},
    parallel,
    toeplitz::{Diagonals, Engine},
};

/// Where the function is evaluated.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub sub_batch: usize,
    pub position: usize,
}

/// The spare position of each sub-batch, and then the members of one sub-batch after another.
pub(super) fn rows(sub_batches: &[Vec<Member>]) -> Vec<Row> {
    let spares = (0..sub_batches.len()).map(|sub_batch| Row { sub_batch, position: 0 });
    let members = sub_batches.iter().enumerate().flat_map(|(sub_batch, members)| {
        members.iter().map(move |member| Row { sub_batch, position: member.index + 1 })
    });
    spares.chain(members).collect()
}

/// A key punctured at position q gives the function at p when paired with an entry of `partners`:
/// entry p·domain + q − 1 in `beat-mev`, and otherwise entry domain + p − q.
pub(super) struct Cross<K> {
    domain: usize,
    partners: Partners<K>,
    /// For sub-batches that fill enough of a Toeplitz matrix.
    engine: Option<Engine<K>>,
}

impl<K: Kernel> Cross<K> {
    pub fn load(scheme: Beat, domain: usize, key: &mut NodeKey) -> Result<Self, SetupError> {
        if scheme == Beat::Mev {
            let points = keys::points_in_g2(&key.cross, (domain + 1) * domain)?;
            return Ok(Self { domain, partners: Partners::new(points), engine: None });
        }
        let points = keys::points_in_g2(&key.cross, 2 * domain + 1)?;
        let diagonals =
            Diagonals { first: -(domain as isize), points: points.iter().rev().copied().collect() };
        let engine = Engine::new(diagonals, key.tables.split_off(0), domain + 1)?;
        Ok(Self { domain, partners: Partners::new(points), engine: Some(engine) })
    }

    /// Prepares for sub-batches of up to `members`.
    pub fn warm_up(&self, members: usize) {
        self.partners.warm_up();
        let rows = self.domain + 1;
        if let Some(engine) = self.engine_for(rows, members) {
            engine.warm_up(rows);
        }
    }

    fn engine_for(&self, rows: usize, members: usize) -> Option<&Engine<K>> {
        self.engine.as_ref().filter(|engine| engine.is_quicker_than_sparse(rows, members))
    }

    /// The cross terms of each of `rows`, before the final exponentiation.
    pub fn multiply(
        &self,
        batch: &Batch,
        sub_batches: &[Vec<Member>],
        rows: &[Row],
        cancel: &Cancel,
    ) -> Option<Vec<Fp12<Fp>>> {
        let dense = parallel::map(sub_batches.len(), |sub_batch| {
            let members = &sub_batches[sub_batch];
            let positions = members[members.len() - 1].index + 2;
            let engine = self.engine_for(positions, members.len())?;
            let mut column = vec![Affine::blank(); positions];
            for member in members {
                column[member.index + 1] = member.point(batch, Part::Punctured);
            }
            Some(unpack_all::<_, Fp12<Fp>>(&engine.multiply(&column, positions, cancel)?))
        });

        let sparse: Vec<Row> =
            rows.iter().filter(|row| dense[row.sub_batch].is_none()).copied().collect();
        let terms = |row: usize| {
            let Row { sub_batch, position } = sparse[row];
            let others = sub_batches[sub_batch].iter().filter(|other| other.index + 1 != position);
            let partner = |index: usize| match self.engine {
                None => position * self.domain + index,
                Some(_) => self.domain + position - (index + 1),
            };
            others
                .map(|other| (other.point(batch, Part::Punctured), partner(other.index)))
                .collect()
        };
        let mut sparse = self.partners.unreduced(sparse.len(), &terms, cancel)?.into_iter();
        let cross = |row: &Row| match &dense[row.sub_batch] {
            Some(product) => Some(product[row.position]),
            None => sparse.next(),
        };
        rows.iter().map(cross).collect()
    }
}
