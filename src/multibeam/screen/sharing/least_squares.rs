//! Fitting a few waves to a smooth function of u, from its values at Chebyshev's points.

use std::f64::consts::PI;

/// The points at which a function is fitted. They crowd toward the ends, which levels the error.
pub const KNOTS: usize = 16;

/// Where a knot lies, between -½ and ½.
pub fn knot(index: usize) -> f64 {
    0.5 * (PI * (index as f64 + 0.5) / KNOTS as f64).cos()
}

/// The inverse of a symmetric, positive definite matrix, by Gauss and Jordan.
pub fn inverse<const N: usize>(element: impl Fn(usize, usize) -> f64) -> [[f64; N]; N] {
    let mut matrix: [[f64; N]; N] =
        std::array::from_fn(|row| std::array::from_fn(|column| element(row, column)));
    for pivot in 0..N {
        let scale = 1.0 / std::mem::replace(&mut matrix[pivot][pivot], 1.0);
        let pivot_row = matrix[pivot].map(|value| value * scale);
        for row in &mut matrix {
            let factor = std::mem::take(&mut row[pivot]);
            row.iter_mut().zip(pivot_row).for_each(|(value, other)| *value -= factor * other);
        }
        matrix[pivot] = pivot_row;
    }
    matrix
}
