//! Blocking work as a future.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::thread;

use futures::FutureExt;
use futures::channel::oneshot;

use super::context::Cancel;

/// Work on a thread of its own. Dropping it before the end cancels the work.
#[must_use = "dropping it cancels the work"]
pub struct Background<T> {
    result: oneshot::Receiver<thread::Result<T>>,
    cancel: Option<Cancel>,
}

impl<T: Send + 'static> Background<T> {
    pub(super) fn new(cancel: Cancel, work: impl FnOnce() -> T + Send + 'static) -> Self {
        let (sender, result) = oneshot::channel();
        thread::spawn(|| sender.send(catch_unwind(AssertUnwindSafe(work))).is_ok());
        Self { result, cancel: Some(cancel) }
    }
}

impl<T> Future for Background<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<T> {
        let result = ready!(self.result.poll_unpin(context)).expect("the thread always answers");
        self.cancel = None;
        Poll::Ready(result.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.cancel.iter().for_each(Cancel::cancel);
    }
}
