//! The papers' own timings, for benchmarks to print beside what they measure.

use serde::Serialize;

/// Milliseconds on one thread for a whole batch, on the paper's machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Quoted {
    /// Where the figures are, and what they were measured on.
    pub source: String,
    pub verify: Option<f64>,
    pub share: Option<f64>,
    pub precompute: Option<f64>,
    pub open: Option<f64>,
    /// All that the paper times between checking the proofs and having the plaintexts.
    pub decryption: f64,
}

impl Quoted {
    /// The entry for `batch` in a row of a table whose columns are `batches`.
    pub(crate) fn cell<T: Copy, const N: usize>(
        batches: [usize; N],
        row: [T; N],
        batch: usize,
    ) -> Option<T> {
        Some(row[batches.iter().position(|&column| column == batch)?])
    }

    /// From a scheme's share, precompute and open in Table 4 of the BTX paper, which are for one
    /// ciphertext.
    pub(crate) fn from_btx_paper(columns: &str, rows: [[f64; 3]; 5], batch: usize) -> Option<Self> {
        let each = Self::cell([32, 64, 128, 256, 512], rows, batch)?;
        let [share, precompute, open] = each.map(|ms| ms * batch as f64);
        Some(Self {
            source: format!(
                "Table 4 of the BTX paper (Agarwal, Das, Poorebrahim Gilkalaye, Rindal, Shoup), \
                 {columns}: the FFT method in AVX-512 code on an Intel Xeon Platinum 8488C"
            ),
            verify: None,
            share: Some(share),
            precompute: Some(precompute),
            open: Some(open),
            decryption: share + precompute + open,
        })
    }
}
