//! The picture of a candidate, as numbers.

use serde::Serialize;

use crate::math::Span;

/// The data around a candidate, as its card in the report draws them.
///
/// | Candidate | Rows | Columns | Values |
/// |---|---|---|---|
/// | A tone | `time_s` | `offset_hz`, from its path | Powers over the median, in 48 even steps. A bright tone is clipped |
/// | A single pulse | `frequency_hz` | `offset_s`, from its dispersed path | Standard deviations of the noise |
/// | A fold | `time_s` | `phase`, in turns | The same |
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cutout {
    /// Row by row.
    pub values: Vec<f32>,
    /// What runs from one row to the next.
    pub rows: CutoutAxis,
    /// What runs along a row.
    pub columns: CutoutAxis,
}

/// One axis of a [`Cutout`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CutoutAxis {
    /// The quantity and its unit, such as `time_s`.
    pub name: &'static str,
    /// Its value in the middle of each row or column.
    pub values: Vec<f64>,
}

impl Cutout {
    /// Each axis is a name, and the outer edges of its first and its last cell.
    pub(crate) fn new(values: Vec<f32>, width: usize, axes: [(&'static str, Span); 2]) -> Self {
        let axis = |(name, edges): (&'static str, Span), count: usize| {
            let middle =
                |cell: usize| edges.low + (cell as f64 + 0.5) * edges.width() / count as f64;
            CutoutAxis { name, values: (0..count).map(middle).collect() }
        };
        Self { rows: axis(axes[0], values.len() / width), columns: axis(axes[1], width), values }
    }
}
