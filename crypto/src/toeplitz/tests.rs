//! The engine against the product's definition, which the tests compute among logarithms.

use ff::Field;

use super::{toom::MAX_WAYS, *};
use crate::{
    MAX_BATCH,
    curve::final_exponentiation,
    kernel::{MAX_LANES, unpack_all},
    testing::{g1, g2, gt, kernel_tests, scalars},
};

/// A random matrix with an empty main diagonal, and its tables.
struct Matrix {
    logarithms: Vec<Scalar>,
    rows: usize,
    tables: Vec<Table>,
}

impl Matrix {
    fn new(rows: usize, shapes: &[Shape]) -> Self {
        let mut matrix = Self { logarithms: scalars(2 * rows - 1, 1), rows, tables: Vec::new() };
        matrix.logarithms[rows - 1] = Scalar::ZERO;
        let publish = |logarithms: &[Scalar]| -> Blob {
            logarithms.iter().flat_map(|&s| g2(s).to_compressed()).collect::<Vec<_>>().into()
        };
        let deal =
            |shape: &Shape| Table::deal(shape.clone(), |offset| matrix.diagonal(offset), publish);
        matrix.tables = shapes.iter().map(deal).collect();
        matrix
    }

    fn diagonal(&self, offset: isize) -> Scalar {
        let index = (self.rows - 1).checked_add_signed(offset);
        index.and_then(|index| self.logarithms.get(index)).copied().unwrap_or_default()
    }

    fn engine<K: Kernel>(&self) -> Engine<K> {
        let points = self.logarithms.iter().copied().map(g2).collect();
        let diagonals = Diagonals { first: 1 - self.rows as isize, points };
        Engine::new(diagonals, self.tables.clone(), self.rows).unwrap()
    }

    #[track_caller]
    fn check<K: Kernel>(&self, engine: &Engine<K>, column: &[Scalar], rows: usize) {
        let points: Vec<_> = column.iter().copied().map(g1).collect();
        let product = engine.multiply(&points, rows, &Cancel::default()).unwrap();
        // The portable kernel reduces every row, which is quicker than the model would.
        let product = final_exponentiation::<Fp>(&unpack_all(&product)[..rows]);
        for (row, found) in product.into_iter().enumerate() {
            let terms =
                column.iter().zip(-(row as isize)..).map(|(entry, d)| entry * self.diagonal(d));
            assert_eq!(found, gt(terms.sum()), "row {row} of {rows}");
        }
    }
}

fn check_shape<K: Kernel>(shape: Shape) {
    let size = shape.size();
    let matrix = Matrix::new(size, &[shape]);
    let engine = matrix.engine::<K>();
    matrix.check(&engine, &scalars(size, 2), size);
    assert!(engine.class_for(size).is_some(), "the table failed its check");
}

kernel_tests! {
    fn direct_products_are_right<K>() {
        for leaf in [2, 3, 9] {
            check_shape::<K>(Shape::toom(&[], leaf));
        }
    }

    fn one_level_is_right_with_whole_and_partial_cosets<K>() {
        for (ways, leaf) in [(2, 1), (3, 3), (7, 2), (8, 1), (14, 1), (MAX_WAYS, 1)] {
            check_shape::<K>(Shape::toom(&[ways], leaf));
        }
    }

    fn two_levels_are_right<K>() {
        check_shape::<K>(Shape::toom(&[5, 3], 2));
        check_shape::<K>(Shape::toom(&[2, 9], 1));
    }

    fn the_fft_is_right<K>() {
        for log_order in [1, 2, 5] {
            check_shape::<K>(Shape::fourier(log_order));
        }
    }

    fn entries_may_repeat_cancel_or_be_the_identity<K>() {
        let matrix = Matrix::new(12, &[Shape::toom(&[4, 3], 1)]);
        let (engine, a) = (matrix.engine::<K>(), scalars(1, 3)[0]);
        for column in [vec![a; 12], [a, -a].repeat(6), vec![Scalar::ZERO; 5], vec![Scalar::ZERO, a]] {
            matrix.check(&engine, &column, 12);
        }
    }
}

#[test]
fn every_size_is_right_across_the_boundaries_of_classes() {
    let matrix = Matrix::new(41, &Shape::ladder(41, Method::Toom));
    let engine = matrix.engine::<Fp>();
    for rows in 2..=41 {
        matrix.check(&engine, &scalars(rows - 1, rows as u64), rows);
    }
    assert!(engine.classes.iter().all(|class| !matches!(class.points.get(), Some(None))));
}

#[test]
fn every_number_of_ways_evaluates_at_distinct_points() {
    for ways in 2..=MAX_WAYS {
        let toom = toom::Toom::get(ways);
        let (moments, inverse) = (toom.moments(), toom.interpolation());
        // Evaluation is multiplicative exactly when a product's weights give back its moments.
        let (entries, a, b) = (scalars(2 * ways - 1, 1), scalars(ways, 2), scalars(ways, 3));
        let evaluate = |c: &[Scalar]| -> Vec<Scalar> {
            toom.circuits.iter().flat_map(|circuit| circuit.run(|index| c[index])).collect()
        };
        let dot = |a: &[Scalar], b: &[Scalar]| a.iter().zip(b).map(|(a, b)| a * b).sum::<Scalar>();
        let products: Vec<_> = evaluate(&a).iter().zip(evaluate(&b)).map(|(a, b)| a * b).collect();
        let weights: Vec<_> = inverse.iter().map(|row| dot(row, &entries)).collect();
        let expected: Scalar = (0..ways).map(|i| a[i] * dot(&b, &entries[i..])).sum();
        assert_eq!(dot(&weights, &products), expected, "{ways} ways");
        assert_eq!(moments.iter().map(|row| dot(row, &weights)).collect::<Vec<_>>(), entries);
    }
}

#[test]
fn the_ladder_has_no_cliff_in_its_estimated_cost() {
    for largest in [513, 1025, MAX_BATCH + 1] {
        let ladder = Shape::ladder(largest, Method::Toom);
        assert!(ladder.iter().all(Shape::is_valid));
        for lanes in [1, 4, MAX_LANES] {
            let costs: Vec<_> =
                ladder.iter().map(|shape| (shape.size(), shape.cost(lanes))).collect();
            let per_row = |rows: usize| {
                let fitting = costs.iter().filter(|(size, _)| *size >= rows);
                fitting.map(|(_, cost)| *cost).min().unwrap() as f64 / rows as f64
            };
            let worst = (25..=largest).map(per_row).fold(0.0, f64::max);
            let limit = if largest > 1025 { 2.4 } else { 1.65 };
            assert!(worst < limit * per_row(513), "{largest}, {lanes}: {}", worst / per_row(513));
        }
    }
}

kernel_tests! {
    fn the_lines_of_every_shape_in_use_fit_in_the_cache<K>() {
        for largest in [65, 129, 257, 513] {
            let ladder = Shape::ladder(largest, Method::Toom);
            let cheapest = |rows: usize| {
                let fitting = ladder.iter().filter(|shape| shape.size() >= rows);
                fitting.min_by_key(|shape| shape.cost(K::LANES)).unwrap()
            };
            let mut used: Vec<_> = (2..=largest).map(cheapest).collect();
            used.dedup();
            let bytes: usize = used.into_iter().map(Product::<K>::bytes).sum();
            println!("{largest}: {bytes}");
            assert!(bytes <= BASE_LINE_BYTES + largest * LINE_BYTES_PER_ROW);
        }
    }
}

#[test]
fn a_wrong_table_is_found_and_changes_no_result() {
    let mut matrix = Matrix::new(6, &[Shape::toom(&[3], 2)]);
    let mut points = matrix.tables[0].points.to_vec();
    points[96..192].copy_from_slice(&g2(Scalar::ONE).to_compressed());
    matrix.tables[0].points = points.into();
    let engine = matrix.engine::<Fp>();
    assert!(engine.class_for(6).is_none());
    matrix.check(&engine, &scalars(5, 2), 6);
}

#[test]
fn the_cache_of_lines_keeps_to_its_budget() {
    let matrix = Matrix::new(12, &[4, 8, 12].map(|ways| Shape::toom(&[ways], 1)));
    let mut engine = matrix.engine::<Fp>();
    let two_classes = engine.classes[0].line_bytes + engine.classes[2].line_bytes;
    engine.cache_bytes = 100 * two_classes.div_ceil(WARM_PERCENT);
    let cached = |engine: &Engine<Fp>| -> Vec<usize> {
        engine.cache.lock().unwrap().iter().map(|(class, _)| *class).collect()
    };
    engine.warm_up(12);
    assert_eq!(cached(&engine), [2, 0]);
    engine.cache_bytes = two_classes;
    matrix.check(&engine, &scalars(7, 2), 8);
    assert_eq!(cached(&engine), [0, 1]);
    matrix.check(&engine, &scalars(11, 2), 12);
    assert_eq!(cached(&engine), [2]);
}

#[test]
fn cancelling_stops_a_product_between_tasks() {
    let cancel = Cancel::default();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let started = Mutex::new(Vec::new());
    let task = |index| {
        started.lock().unwrap().push(index);
        if index == 2 {
            cancel.raise();
        }
    };
    assert_eq!(pool.install(|| product::cancellable(10, &cancel, task)), None);
    assert_eq!(*started.lock().unwrap(), [0, 1, 2]);

    let engine = Matrix::new(4, &[Shape::toom(&[4], 1)]).engine::<Fp>();
    assert!(engine.multiply(&[g1(Scalar::ONE)], 4, &cancel).is_none());
}
