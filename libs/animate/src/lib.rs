//! Draws the order in which a schedule computes its points, as an animated GIF.
//!
//! ```
//! use oxyhalide::prelude::*;
//!
//! let [x, y] = vars(["x", "y"]);
//! let gradient = func("gradient", (x, y), x + y);
//! gradient.vectorize_by(x, 4).parallel(y);
//!
//! let run = |mut call: Call| call.realize_all([16, 8]);
//! let gif = oxyhalide_animate::animate(&Pipeline::new(&gradient), &Target::host(), run)?;
//! assert!(gif.starts_with(b"GIF89a"));
//! # Ok::<(), oxyhalide_animate::Error>(())
//! ```
#![warn(missing_docs)]

mod canvas;
mod film;
mod layout;
mod panel;
mod record;

use oxyhalide::{Call, Pipeline, Target};
use record::{MAX_STEPS, Recording};
use std::sync::{Arc, Mutex, PoisonError};

/// Why there is no animation.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The pipeline did not compile, or the call failed.
    #[error(transparent)]
    Pipeline(#[from] oxyhalide::Error),
    /// The call was stopped, because it does too much to draw.
    #[error("the call takes more than {MAX_STEPS} steps, too many to draw; compute fewer points")]
    TooLong,
    /// The call read and wrote nothing.
    #[error("the call computed nothing to draw; run it, for an output that is not empty")]
    Empty,
}

/// The bytes of a GIF that has a panel for each stored function and each input.
///
/// `run` is given a call of a traced kernel, to add arguments to and run for a small output. The
/// call has one thread, which must not be changed: the picture shares parallel loops among four
/// threads of equal speed, and so is the same every time. The pipeline stays as it is.
pub fn animate<T>(
    pipeline: &Pipeline,
    target: &Target,
    run: impl FnOnce(Call) -> oxyhalide::Result<T>,
) -> Result<Vec<u8>, Error> {
    film::encode(record(pipeline, target, run)?)
}

fn record<T>(
    pipeline: &Pipeline,
    target: &Target,
    run: impl FnOnce(Call) -> oxyhalide::Result<T>,
) -> Result<Recording, Error> {
    let shared = Arc::new(Mutex::new(Recording::default()));
    let sink = shared.clone();
    let kernel = pipeline.compile_traced(target, move |event| {
        let mut recording = sink.lock().unwrap_or_else(PoisonError::into_inner);
        recording.add(event);
        if recording.is_too_long() { Err(Error::TooLong.into()) } else { Ok(()) }
    })?;
    let outcome = run(kernel.call().threads(1));
    let recording = std::mem::take(&mut *shared.lock().unwrap_or_else(PoisonError::into_inner));
    if recording.is_too_long() {
        return Err(Error::TooLong);
    }
    outcome?;
    Ok(recording)
}
