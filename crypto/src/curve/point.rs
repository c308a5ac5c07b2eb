//! Points of G1 and G2.
//!
//! Addition and doubling use the formulas of Renes, Costello and Batina, "Complete addition
//! formulas for prime order elliptic curves". Both curves have odd order, so they are right for
//! every pair of points, and no lane needs a branch.

use std::{array, sync::LazyLock};

use blstrs::{G1Affine, G1Projective, G2Affine};
use ff::Field as _;
use group::{CurveAffine, Group as _};

use super::{Group, MINUS_X, Rotate, curve_parameter};
use crate::kernel::{Field, Fp, Fp2, Kernel, LaneMask, Packed, assign_if, pack, splat};

/// Homogeneous coordinates. The blank value is the identity.
#[derive(Clone, Copy)]
pub(crate) struct Point<F> {
    x: F,
    y: F,
    z: F,
}

/// The identity is (0, 0), as in blst, and is the blank value.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
pub(crate) struct Affine<F> {
    pub x: F,
    pub y: F,
}

impl<F: Field> Point<F> {
    pub fn identity_lanes(&self) -> LaneMask {
        self.z.zero_lanes()
    }

    pub fn equal_lanes(&self, other: &Self) -> LaneMask {
        self.plus(&other.negated()).identity_lanes()
    }

    pub fn to_affine_all(points: &[Self]) -> Vec<Affine<F>> {
        let mut inverses: Vec<F> = points.iter().map(|point| point.z).collect();
        F::invert_all(&mut inverses);
        let divide = |(point, inverse): (&Self, &F)| Affine {
            x: point.x.mul(inverse),
            y: point.y.mul(inverse),
        };
        points.iter().zip(&inverses).map(divide).collect()
    }

    pub fn to_affine(self) -> Affine<F> {
        Self::to_affine_all(&[self])[0]
    }

    /// Multiplies by x the long way, which is right outside the subgroup too.
    pub fn times_x(&self) -> Self {
        let mut product = *self;
        for bit in (0..MINUS_X.ilog2()).rev() {
            product = product.doubled();
            if MINUS_X >> bit & 1 == 1 {
                product = product.plus(self);
            }
        }
        product.negated()
    }
}

impl<K: Kernel> Point<K> {
    /// Entry `index` of each of up to `K::LANES` rows.
    pub fn column(rows: &[Vec<Affine<Fp>>], index: usize) -> Self {
        pack::<Affine<K>, _>(&rows.iter().map(|row| row[index]).collect::<Vec<_>>()).to_point()
    }

    /// Scott, "A note on group membership tests for G1, G2 and GT on BLS pairing-friendly curves":
    /// the endomorphism multiplies by x² on G1 and nowhere else.
    pub fn lanes_in_g1(&self, times_x: &Self) -> LaneMask {
        times_x.times_x().equal_lanes(&self.rotated(2))
    }
}

impl<F: Field> Affine<F> {
    pub fn identity_lanes(&self) -> LaneMask {
        // No point of odd order has y = 0.
        self.y.zero_lanes()
    }

    pub fn negated(&self) -> Self {
        Self { x: self.x, y: self.y.neg() }
    }

    /// Adds to each point its entry of `addends`, or else itself, and gives the slopes of the lines.
    /// A sum is right only if neither point is the identity, and an addend has another abscissa.
    pub fn add_all(points: &mut [Self], addends: Option<&[Self]>) -> Vec<F> {
        let addend = |index: usize| addends.map(|addends| &addends[index]);
        let run = |(index, t): (usize, &Self)| match addend(index) {
            None => t.y.times::<2>(),
            Some(q) => t.x.sub(&q.x),
        };
        let mut slopes: Vec<_> = points.iter().enumerate().map(run).collect();
        F::invert_all(&mut slopes);
        for (index, (t, slope)) in points.iter_mut().zip(&mut slopes).enumerate() {
            let (rise, other_x) = match addend(index) {
                None => (t.x.square().times::<3>(), t.x),
                Some(q) => (t.y.sub(&q.y), q.x),
            };
            *slope = slope.mul(&rise);
            let x = slope.square().sub(&t.x.add(&other_x));
            *t = Self { x, y: slope.mul(&t.x.sub(&x)).sub(&t.y) };
        }
        slopes
    }

    pub fn to_point(self) -> Point<F> {
        let mut point = Point { x: self.x, y: self.y, z: F::one() };
        assign_if(&mut point, self.identity_lanes(), &Point::blank());
        point
    }
}

impl<F: Field> Group for Point<F> {
    fn plus(&self, other: &Self) -> Self {
        let (xx, yy, zz) = (self.x.mul(&other.x), self.y.mul(&other.y), self.z.mul(&other.z));
        let xy = F::cross_sum([&self.x, &self.y], [&other.x, &other.y], [&xx, &yy]);
        let yz = F::cross_sum([&self.y, &self.z], [&other.y, &other.z], [&yy, &zz]);
        let xz = F::cross_sum([&self.x, &self.z], [&other.x, &other.z], [&xx, &zz]);
        let (xx, zz, xz) = (xx.times::<3>(), zz.times_3b(), xz.times_3b());
        let (sum, difference) = (yy.add(&zz), yy.sub(&zz));
        Self {
            x: F::sum_of_products(&xy, &difference, &yz.neg(), &xz),
            y: F::sum_of_products(&sum, &difference, &xx, &xz),
            z: F::sum_of_products(&yz, &sum, &xx, &xy),
        }
    }

    fn doubled(&self) -> Self {
        let (yy, zz) = (self.y.square(), self.z.square().times_3b());
        let (difference, yy8) = (yy.sub(&zz.times::<3>()), yy.times::<8>());
        Self {
            x: self.x.mul(&self.y).times::<2>().mul(&difference),
            y: F::sum_of_products(&difference, &yy.add(&zz), &zz, &yy8),
            z: self.y.mul(&self.z).mul(&yy8),
        }
    }

    fn negated(&self) -> Self {
        Self { x: self.x, y: self.y.neg(), z: self.z }
    }
}

/// The cube roots of unity by which multiplying a point of G1 by x² and x⁴ scales its abscissa.
static CUBE_ROOTS: LazyLock<[Fp; 2]> = LazyLock::new(|| {
    let image = G1Affine::from(G1Projective::generator() * curve_parameter().square());
    let root = Affine::from(&image).x.mul(&Affine::from(&G1Affine::generator()).x.inverse());
    let mut power = Fp::one();
    array::from_fn(|_| {
        power = power.mul(&root);
        power
    })
});

impl<K: Kernel> Rotate for Point<K> {
    const ALL_POWERS_ARE_CHEAP: bool = false;

    fn rotated(&self, power: usize) -> Self {
        let mut point = if power % 2 == 1 { self.times_x() } else { *self };
        if power >= 2 {
            point.x = point.x.mul(&K::splat(&CUBE_ROOTS[power / 2 - 1]));
        }
        if power / 2 == 1 { point.negated() } else { point }
    }
}

/// What the conjugates of the coordinates of a point of G2 are scaled by to multiply it by x.
static TWIST: LazyLock<[Fp2<Fp>; 2]> = LazyLock::new(|| {
    let point = Affine::from(&G2Affine::generator());
    let image = point.to_point().times_x().to_affine();
    let mut inverses = [point.x.conjugate(), point.y.conjugate()];
    Fp2::invert_all(&mut inverses);
    [image.x.mul(&inverses[0]), image.y.mul(&inverses[1])]
});

impl<K: Kernel> Rotate for Point<Fp2<K>> {
    fn rotated(&self, power: usize) -> Self {
        let [on_x, on_y]: [Fp2<K>; 2] = TWIST.each_ref().map(splat);
        (0..power).fold(*self, |Self { x, y, z }, _| Self {
            x: x.conjugate().mul(&on_x),
            y: y.conjugate().mul(&on_y),
            z: z.conjugate(),
        })
    }
}

impl<K: Kernel> Affine<Fp2<K>> {
    /// For points of G2, whose endomorphism needs no inversion.
    pub fn all_times_minus_x(points: &[Self]) -> Vec<Self> {
        let [on_x, on_y]: [Fp2<K>; 2] = TWIST.each_ref().map(splat);
        let image = |Self { x, y }: &Self| Self {
            x: x.conjugate().mul(&on_x),
            y: y.conjugate().mul(&on_y).neg(),
        };
        points.iter().map(image).collect()
    }
}

impl<F: Field> Packed for Point<F> {
    type Kernel = F::Kernel;
    const PARTS: usize = 3 * F::PARTS;

    fn blank() -> Self {
        Self { x: F::blank(), y: F::one(), z: F::blank() }
    }

    fn part(&self, index: usize) -> &F::Kernel {
        [&self.x, &self.y, &self.z][index / F::PARTS].part(index % F::PARTS)
    }

    fn part_mut(&mut self, index: usize) -> &mut F::Kernel {
        let coordinate = match index / F::PARTS {
            0 => &mut self.x,
            1 => &mut self.y,
            _ => &mut self.z,
        };
        coordinate.part_mut(index % F::PARTS)
    }
}

impl<F: Field> Packed for Affine<F> {
    type Kernel = F::Kernel;
    const PARTS: usize = 2 * F::PARTS;

    fn blank() -> Self {
        Self { x: F::blank(), y: F::blank() }
    }

    fn part(&self, index: usize) -> &F::Kernel {
        if index < F::PARTS { &self.x } else { &self.y }.part(index % F::PARTS)
    }

    fn part_mut(&mut self, index: usize) -> &mut F::Kernel {
        if index < F::PARTS { &mut self.x } else { &mut self.y }.part_mut(index % F::PARTS)
    }
}

impl From<&G1Affine> for Affine<Fp> {
    fn from(point: &G1Affine) -> Self {
        Self { x: Fp(point.as_ref().x), y: Fp(point.as_ref().y) }
    }
}

impl From<&Affine<Fp>> for G1Affine {
    fn from(point: &Affine<Fp>) -> Self {
        let mut converted = Self::identity();
        *converted.as_mut() = blst::blst_p1_affine { x: point.x.0, y: point.y.0 };
        converted
    }
}

impl From<&G2Affine> for Affine<Fp2<Fp>> {
    fn from(point: &G2Affine) -> Self {
        Self { x: Fp2(point.as_ref().x.fp.map(Fp)), y: Fp2(point.as_ref().y.fp.map(Fp)) }
    }
}

impl From<&Affine<Fp2<Fp>>> for G2Affine {
    fn from(point: &Affine<Fp2<Fp>>) -> Self {
        let mut converted = Self::identity();
        converted.as_mut().x.fp = point.x.0.map(|part| part.0);
        converted.as_mut().y.fp = point.y.0.map(|part| part.0);
        converted
    }
}
