//! One typical call of a pipeline, to tune it on or to study.

use crate::files::InputFile;
use crate::run::{read_arrays, read_photo, shapes};
use crate::{Entry, Error, Result, Settings};
use oxyhalide::{AnyBuffer, AnyView, AnyViewMut};
use oxyhalide_imaging::photo::Photo;

/// The buffers of a call, and the photograph that they were made from.
pub(crate) struct Sample<'a> {
    pub photo: Option<&'a Photo>,
    pub inputs: &'a [AnyView<'a>],
    pub output: AnyViewMut<'a>,
}

/// Gives `study` the first call that the pipeline makes on these files.
pub(crate) fn of_files<T>(
    entry: &Entry,
    settings: &Settings,
    mut files: Vec<InputFile>,
    study: impl FnOnce(Sample) -> Result<T>,
) -> Result<T> {
    if !entry.takes_photos() || files[0].is_npy {
        let shape = shapes(entry, settings, &mut files)?;
        let (inputs, output) = read_arrays(entry, files, &shape)?;
        return of_arrays(&inputs, output, study);
    }
    of_photo(entry, settings, &read_photo(files.remove(0))?, study)
}

/// A recipe may make a call for each plane, and they are all alike.
pub(crate) fn of_photo<T>(
    entry: &Entry,
    settings: &Settings,
    photo: &Photo,
    study: impl FnOnce(Sample) -> Result<T>,
) -> Result<T> {
    let (mut study, mut result) = (Some(study), None);
    entry.recipe()?(photo, settings, &mut |inputs, mut output| {
        if let Some(study) = study.take() {
            let inputs: Vec<_> = inputs.iter().map(AnyView::view).collect();
            let (photo, output) = (Some(photo), output.view_mut());
            result = Some(study(Sample { photo, inputs: &inputs, output })?);
        }
        Ok(())
    })?;
    result.ok_or_else(|| Error::Request("the photograph is too small; use a typical one".into()))
}

/// Gives `study` a call on arrays of zeros, whose images or matrices have these sides.
pub(crate) fn of_zeros<T>(
    entry: &Entry,
    settings: &Settings,
    [width, height]: [usize; 2],
    study: impl FnOnce(Sample) -> Result<T>,
) -> Result<T> {
    const DEPTH: usize = 8;
    let shape = |input: &crate::Input| -> Vec<usize> {
        let length = |(place, axis): (usize, &&str)| match *axis {
            "H" | "M" => height.max(input.least_side),
            "N" if place == 0 => 1,
            "W" | "N" => width.max(input.least_side),
            other => other.parse().unwrap_or(DEPTH),
        };
        input.axes.iter().enumerate().map(length).collect()
    };
    let zeros = |ty, shape: &[usize]| {
        crate::npy::count(shape).map_err(Error::Request)?;
        Ok(AnyBuffer::zeroed(ty, crate::npy::extents(shape))?)
    };
    let shapes: Vec<_> = entry.inputs.iter().map(shape).collect();
    let inputs = entry.inputs.iter().zip(&shapes).map(|(input, shape)| zeros(input.ty, shape));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let shapes: Vec<_> = shapes.iter().map(Vec::as_slice).collect();
    of_arrays(&inputs, zeros(entry.output_type, &(entry.output_shape)(&shapes, settings))?, study)
}

fn of_arrays<T>(
    inputs: &[AnyBuffer],
    mut output: AnyBuffer,
    study: impl FnOnce(Sample) -> Result<T>,
) -> Result<T> {
    let inputs: Vec<_> = inputs.iter().map(AnyBuffer::view).collect();
    study(Sample { photo: None, inputs: &inputs, output: output.view_mut() })
}
