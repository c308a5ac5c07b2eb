//! The papers' timings for these schemes.

use crate::{Quoted, Setup};

pub(super) fn mev(setup: &Setup, batch: usize) -> Option<Quoted> {
    let (column, row) = match setup.backend.parameter("setting") {
        Some("one-batch") => {
            ("normal", [(8.2, 55.0), (31.7, 769.0), (78.7, 10_900.0), (293.5, 169_400.0)])
        }
        Some("opt-1") => ("Opt-1", [(8.7, 28.8), (32.2, 160.3), (79.6, 1000.0), (295.4, 7700.0)]),
        _ => ("Opt-2", [(9.0, 15.4), (32.7, 74.2), (80.1, 500.8), (297.0, 3800.0)]),
    };
    let (partial_decryption, decryption) = Quoted::cell([8, 32, 128, 512], row, batch)?;
    let source = format!(
        "Figures 4 and 5 of BEAT-MEV (Bormet, Faust, Othman, Qu), column {column}, whose verify \
         includes the share: Go on an AMD Ryzen 7 5800X"
    );
    Some(Quoted { source, verify: Some(partial_decryption), decryption, ..Quoted::default() })
}

pub(super) fn plus(batch: usize) -> Option<Quoted> {
    let rows = [
        [0.039, 0.642, 0.171],
        [0.039, 0.722, 0.172],
        [0.039, 0.800, 0.171],
        [0.039, 0.880, 0.171],
        [0.039, 0.960, 0.171],
    ];
    Quoted::from_btx_paper("columns BEAT++, one batch of distinct indices", rows, batch)
}

pub(super) fn weighted(setup: &Setup, batch: usize) -> Option<Quoted> {
    let (weight, row) = match setup.weights.total().0 {
        ..1000 => (500, [242.0, 950.0, 4320.0, 17_410.0, 74_410.0]),
        1000..2000 => (1000, [277.0, 975.0, 4690.0, 20_400.0, 81_200.0]),
        2000.. => (2000, [308.0, 1250.0, 5310.0, 22_300.0, 92_100.0]),
    };
    let source = format!(
        "Table 3 of Weighted Batched Threshold Encryption (Agarwal, Babel, Das, Poorebrahim \
         Gilkalaye, Mondal, Pinkas, Rindal, Yadav), one batch, 100 validators of total weight \
         {weight}: Rust on an Apple M3 Max"
    );
    let decryption = Quoted::cell([8, 32, 128, 512, 2048], row, batch)?;
    Some(Quoted { source, decryption, ..Quoted::default() })
}
