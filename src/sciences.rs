//! The one place that maps the name of a stored search to its science.

/// Evaluates an expression with `$science` naming the [`Science`](crate::survey::Science) that has the
/// search of this name. A name that none has goes to the narrowband science, whose readers refuse it.
macro_rules! with_science {
    ($search:expr, $science:ident => $expression:expr) => {
        match &*$search {
            name if <crate::pulses::Pulses as crate::survey::Search>::NAMES.contains(&name) => {
                type $science = crate::pulses::Pulses;
                $expression
            }
            _ => {
                type $science = crate::narrowband::Narrowband;
                $expression
            }
        }
    };
}

pub(crate) use with_science;
