//! Large buffers, and plans, that go from one piece to the next.
//!
//! The system clears each page that it hands out, which takes as long as a pass over the buffer.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::gpu::Plain;
use super::pages::{self, Pages};

/// What a buffer is made of. No plain value needs a wider alignment.
type Word = u64;
/// The plans that are kept. A piece needs about ten.
const MOST_PLANS: usize = 32;

static SPARES: Mutex<Spares> = Mutex::new(Spares {
    keepers: 0,
    held: 0,
    most_held: 0,
    buffers: Vec::new(),
    vectors: Vec::new(),
    plans: Vec::new(),
});

struct Spares {
    keepers: usize,
    /// The words of the buffers that are in use, and the most that they have been while spares were kept.
    held: usize,
    most_held: usize,
    /// The oldest first.
    buffers: Vec<Pages<Word>>,
    /// The data of pieces that have been searched.
    vectors: Vec<Box<dyn Any + Send>>,
    /// Each is a key and its plan. The oldest come first.
    plans: Vec<Box<dyn Any + Send>>,
}

fn spares() -> MutexGuard<'static, Spares> {
    SPARES.lock().expect("no holder of the lock panics")
}

/// While one of these lives, buffers that are dropped are kept for the next that are wanted.
pub struct Keeper(());

impl Keeper {
    pub fn new() -> Self {
        spares().keepers += 1;
        Self(())
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let mut spares = spares();
        spares.keepers -= 1;
        if spares.keepers == 0 {
            spares.most_held = 0;
            spares.buffers.clear();
            spares.vectors.clear();
            spares.plans.clear();
        }
    }
}

/// Keeps a piece's data for [`vector`] to hand out again.
pub fn recycle<T: Send + 'static>(values: Vec<T>) {
    let mut spares = spares();
    if spares.keepers > 0 {
        spares.vectors.push(Box::new(values));
    }
}

/// An empty vector in huge pages, with room for so many values. One spare is used or else freed, so
/// there are never more of them than there were pieces in hand.
pub fn vector<T: 'static>(len: usize) -> Vec<T> {
    let spare = spares().vectors.pop().and_then(|spare| spare.downcast::<Vec<T>>().ok());
    let fitting = spare.filter(|spare| (len..=len + len / 8).contains(&spare.capacity()));
    let mut values = fitting.map_or_else(|| Vec::with_capacity(len), |spare| *spare);
    values.clear();
    pages::advise(values.spare_capacity_mut());
    values
}

/// The plan that `make` gives, unless an earlier piece has left one with the same `key`. The key must hold all
/// that the plan follows from. Pieces that ask meanwhile wait for it, so `make` must not use the thread pool.
pub fn plan<K, P>(key: K, make: impl FnOnce() -> P) -> Arc<P>
where
    K: PartialEq + Send + 'static,
    P: Send + Sync + 'static,
{
    let mut spares = spares();
    let mut kept =
        spares.plans.iter().filter_map(|kept| kept.downcast_ref::<(K, Arc<OnceLock<Arc<P>>>)>());
    let found = kept.find(|(other, _)| *other == key).map(|(_, plan)| Arc::clone(plan));
    let is_new = found.is_none();
    let plan = found.unwrap_or_default();
    if is_new && spares.keepers > 0 {
        if spares.plans.len() == MOST_PLANS {
            spares.plans.remove(0);
        }
        spares.plans.push(Box::new((key, Arc::clone(&plan))));
    }
    drop(spares);
    Arc::clone(plan.get_or_init(|| Arc::new(make())))
}

/// A slice in huge pages, which starts with any values.
pub struct Reused<T> {
    /// `None` only once it is dropped.
    words: Option<Pages<Word>>,
    len: usize,
    values: PhantomData<T>,
}

impl<T: Plain> Reused<T> {
    pub fn new(len: usize) -> Self {
        const { assert!(align_of::<T>() <= align_of::<Word>()) };
        let wanted = (len * size_of::<T>()).div_ceil(size_of::<Word>());
        let mut spares = spares();
        let fits = |words: &Pages<Word>| (wanted..=wanted + wanted / 8).contains(&words.len());
        let spare = spares.buffers.iter().rposition(fits).map(|place| spares.buffers.remove(place));
        spares.held += spare.as_ref().map_or(wanted, |words| words.len());
        spares.most_held = spares.most_held.max(spares.held);
        // Buffers and spares together never take more than the buffers alone once did.
        let (room, mut freed) = (spares.most_held - spares.held, Vec::new());
        while spares.buffers.iter().map(|words| words.len()).sum::<usize>() > room {
            freed.push(spares.buffers.remove(0));
        }
        drop((spares, freed));
        let words = spare.unwrap_or_else(|| Pages::zeros(wanted));
        Self { words: Some(words), len, values: PhantomData }
    }
}

impl<T> Drop for Reused<T> {
    fn drop(&mut self) {
        let mut spares = spares();
        spares.held -= self.words.as_ref().map_or(0, |words| words.len());
        if spares.keepers > 0 {
            spares.buffers.extend(self.words.take());
        }
    }
}

impl<T: Plain> Deref for Reused<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        let words = self.words.as_deref().unwrap_or_default();
        // SAFETY: the words cover the values and are aligned for them, and any bits are a plain value.
        unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), self.len) }
    }
}

impl<T: Plain> DerefMut for Reused<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        let words = self.words.as_deref_mut().unwrap_or_default();
        // SAFETY: as above, and a plain value has no padding, so the words stay initialised.
        unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), self.len) }
    }
}

#[cfg(test)]
#[test]
fn a_plan_is_made_once_for_each_key() {
    let _keeper = Keeper::new();
    let plans = [("a", 1), ("b", 2), ("a", 3)].map(|(key, made)| *plan(key, || made));
    assert_eq!(plans, [1, 2, 1]);
}
