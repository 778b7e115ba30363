//! A request to stop, which long loops look at however deep they lie.
//!
//! Each search has thread pools of its own, so their threads carry the request, and no function need
//! pass it on. A loop that cannot fail may skip its work instead. Nothing that was made is then kept,
//! since hits and lists are only written after a [`check`].

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};

/// Is told of progress, from any thread. An error from it ends the search.
pub type Advanced<'a> = &'a (dyn Fn(f64) -> Result<()> + Sync);

thread_local! {
    static REQUEST: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
}

/// Makes this thread, which is new, follow a flag.
pub(super) fn follow(request: &Arc<AtomicBool>) {
    REQUEST.with(|own| _ = own.set(Arc::clone(request)));
}

/// Whether the search whose pool this thread is in should stop.
pub fn is_requested() -> bool {
    REQUEST.with(|own| own.get().is_some_and(|request| request.load(Ordering::Relaxed)))
}

/// The request that this thread follows, for the threads of a further pool.
pub fn request() -> Arc<AtomicBool> {
    REQUEST.with(|own| own.get().cloned().unwrap_or_default())
}

/// Fails if a stop [`is_requested`].
pub fn check() -> Result<()> {
    if is_requested() { Err(Error::stopped()) } else { Ok(()) }
}
