//! The Toeplitz engine: a fixed matrix over G2 times a column of G1, through the pairing.
//!
//! Row l of the product is the sum over i of e(column[i], h[i − l]). Rows come out before their
//! final exponentiation, so that a caller can add to them and reduce once. `docs/arithmetic.md`
//! derives the method.

mod circuit;
mod fourier;
mod level;
mod product;
mod shape;
mod table;
#[cfg(test)]
mod tests;
mod toom;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use blstrs::{G2Affine, Scalar};
pub(crate) use fourier::Fourier;
use group::CurveAffine;
use product::Product;
use shape::Shape;
use sotto_types::Blob;
pub(crate) use table::Table;

use crate::{
    Cancel, SetupError,
    curve::{Affine, miller_loop_unprepared},
    kernel::{Fp, Fp12, Kernel, pack_all},
    parallel,
};

/// The most memory for lines: so much for each row of the largest product, on top of a base. It holds
/// every shape of a ladder, since under a heavy load block sizes roam over all of them.
const LINE_BYTES_PER_ROW: usize = 440 << 10;
const BASE_LINE_BYTES: usize = 48 << 20;
/// A node fills this much of it before it has seen a batch.
const WARM_PERCENT: usize = 54;

/// Which points a product is evaluated at.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Method {
    /// Small constants, with none at all for the smallest products.
    Toom,
    /// Roots of unity, as in the papers. It is several times slower.
    Fourier,
}

/// The tables for products of up to `rows` rows. `diagonal(d)` is the logarithm of h[d], and
/// `publish` encodes the points of G2 that have the given logarithms.
pub(crate) fn deal_tables(
    rows: usize,
    method: Method,
    diagonal: impl Fn(isize) -> Scalar + Sync,
    publish: impl Fn(&[Scalar]) -> Blob + Sync,
) -> Vec<Table> {
    let shapes = Shape::ladder(rows, method);
    parallel::map(shapes.len(), |index| Table::deal(shapes[index].clone(), &diagonal, &publish))
}

/// The diagonals h[d] of a Toeplitz matrix. Those not listed are the identity.
pub(crate) struct Diagonals {
    pub first: isize,
    pub points: Vec<G2Affine>,
}

impl Diagonals {
    pub fn get(&self, offset: isize) -> G2Affine {
        let listed = usize::try_from(offset - self.first).ok().and_then(|i| self.points.get(i));
        listed.copied().unwrap_or_else(G2Affine::identity)
    }
}

pub(crate) struct Engine<K> {
    diagonals: Diagonals,
    /// Cheapest first.
    classes: Vec<Class>,
    /// The products that have lines, by class, least recently used first.
    cache: Mutex<Vec<(usize, Arc<Product<K>>)>>,
    cache_bytes: usize,
}

struct Class {
    table: Table,
    /// The table's points once they have been checked, or `None` if they failed.
    points: OnceLock<Option<Vec<G2Affine>>>,
    line_bytes: usize,
}

impl<K: Kernel> Engine<K> {
    pub fn new(
        diagonals: Diagonals,
        mut tables: Vec<Table>,
        rows: usize,
    ) -> Result<Self, SetupError> {
        if !tables.iter().all(Table::is_well_formed) {
            return Err(SetupError::Key("a table of the decryption key is malformed"));
        }
        if tables.iter().all(|table| table.shape.size() < rows) {
            return Err(SetupError::Key("the decryption key has no table for the largest batch"));
        }
        tables.sort_by_cached_key(|table| table.shape.cost(K::LANES));
        let class = |table: Table| Class {
            line_bytes: Product::<K>::bytes(&table.shape),
            points: OnceLock::new(),
            table,
        };
        Ok(Self {
            diagonals,
            classes: tables.into_iter().map(class).collect(),
            cache: Mutex::default(),
            cache_bytes: BASE_LINE_BYTES + rows * LINE_BYTES_PER_ROW,
        })
    }

    /// At least the first `rows` rows, where the column has at most `rows` entries.
    pub fn multiply(
        &self,
        column: &[Affine<Fp>],
        rows: usize,
        cancel: &Cancel,
    ) -> Option<Vec<Fp12<K>>> {
        if cancel.is_raised() {
            return None;
        }
        match self.class_for(rows) {
            Some((class, points)) => self.product(class, points).multiply(column, cancel),
            // Every table that is large enough failed its check. The result must not change.
            None => product::cancellable(rows, cancel, |row| self.row(column, row))
                .map(|rows| pack_all(&rows)),
        }
    }

    /// Whether `multiply` costs less than pairing the `entries` of a column that are not the
    /// identity one by one, for as many rows and one more.
    pub fn is_quicker_than_sparse(&self, rows: usize, entries: usize) -> bool {
        let shapes = self.classes.iter().map(|class| &class.table.shape);
        let mut costs =
            shapes.filter(|shape| shape.size() >= rows).map(|shape| shape.cost(K::LANES));
        costs.next().is_some_and(|cost| cost * K::LANES < shape::sparse_cost(entries))
    }

    /// One row, from the definition.
    pub fn row(&self, column: &[Affine<Fp>], row: usize) -> Fp12<Fp> {
        let diagonals = (-(row as isize)..).map(|offset| self.diagonals.get(offset));
        miller_loop_unprepared(&column.iter().copied().zip(diagonals).collect::<Vec<_>>())
    }

    /// Checks the tables for up to `rows` rows, and computes lines for the largest and then,
    /// from the smallest up, for as many others as fit in a part of the cache.
    pub fn warm_up(&self, rows: usize) {
        let mut free = self.cache_bytes / 100 * WARM_PERCENT;
        let mut done = Vec::new();
        for rows in [rows].into_iter().chain(2..rows) {
            let Some((class, points)) = self.class_for(rows) else { continue };
            if !done.contains(&class) && (done.is_empty() || self.classes[class].line_bytes <= free)
            {
                self.product(class, points).warm_up();
                free = free.saturating_sub(self.classes[class].line_bytes);
                done.push(class);
            }
        }
    }

    /// The cheapest class of enough rows whose table is right.
    fn class_for(&self, rows: usize) -> Option<(usize, &[G2Affine])> {
        let fitting = |(_, class): &(usize, &Class)| class.table.shape.size() >= rows;
        self.classes.iter().enumerate().filter(fitting).find_map(|(index, class)| {
            // Checked outside the lock, which a thread must not hold while it steals rayon's work.
            let points = class.points.get().unwrap_or_else(|| {
                let points = class.table.checked::<K>(|offset| self.diagonals.get(offset));
                class.points.get_or_init(|| points)
            });
            Some((index, points.as_deref()?))
        })
    }

    fn product(&self, class: usize, points: &[G2Affine]) -> Arc<Product<K>> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let product = match cache.iter().position(|(cached, _)| *cached == class) {
            Some(position) => cache.remove(position).1,
            None => Arc::new(Product::new(&self.classes[class].table.shape, points)),
        };
        cache.push((class, product.clone()));
        let bytes = |(class, _): &(usize, _)| self.classes[*class].line_bytes;
        while cache.len() > 1 && cache.iter().map(bytes).sum::<usize>() > self.cache_bytes {
            cache.remove(0);
        }
        product
    }
}
