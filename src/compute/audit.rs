//! What happens when the processor repeats some of a GPU's work, and gets another answer.

use std::fmt::Display;

use crate::error::{ErrorKind, Result};

/// What `attempt` gives, unless its audit fails twice in a row. It gives `None` for a failed audit.
/// One wrong answer may be a flipped bit, and two are a faulty device.
pub fn audited<T>(
    gpu: &dyn Display,
    what: &str,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    if let Some(answer) = attempt()? {
        return Ok(answer);
    }
    tracing::warn!("the GPU's {what} differ from the processor's");
    attempt()?.ok_or_else(|| {
        ErrorKind::Fault.because(format_args!(
            "the {what} of {gpu} were wrong twice in a row: use --backend cpu"
        ))
    })
}

#[cfg(test)]
#[test]
fn one_wrong_answer_is_tried_again_and_two_are_a_fault() {
    for (wrong, outcome) in [(0, Ok(1)), (1, Ok(2)), (2, Err(ErrorKind::Fault))] {
        let mut attempts = 0;
        let answer = audited(&"a card", "sums", || {
            attempts += 1;
            Ok((attempts > wrong).then_some(attempts))
        });
        assert_eq!(answer.map_err(|error| error.kind()), outcome);
    }
}
