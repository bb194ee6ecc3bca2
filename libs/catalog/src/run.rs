//! From a request on the command line to a file on the disk.

use crate::files::{InputFile, OutputFile};
use crate::kernel::{Kernel, Scheduling};
use crate::{Entry, Error, Execution, FILTERS, Filter, Result, Settings, Times, find, npy};
use oxyhalide::AnyBuffer;
use oxyhalide_imaging::photo::{self, Format, Photo};
use std::path::PathBuf;

pub struct Request {
    pub name: String,
    pub inputs: Vec<PathBuf>,
    pub output: PathBuf,
    /// Each is `KEY=VALUE`.
    pub settings: Vec<String>,
    pub execution: Execution,
}

pub struct Report {
    pub times: Times,
    /// What the output's format could not hold.
    pub changes: Vec<&'static str>,
}

pub fn run(request: &Request) -> Result<Report> {
    let filter = FILTERS.iter().find(|filter| filter.name == request.name);
    if let (Some(filter), Scheduling::ByHand) = (filter, &request.execution.scheduling) {
        return run_filter(filter, request);
    }
    let (entry, settings, mut inputs) = open(request)?;
    let output = OutputFile::check(&request.output)?;
    if entry.takes_photos() && !inputs[0].is_npy {
        let filter = |photo: &Photo| entry.filter(photo, &settings, &request.execution);
        run_on_photo(inputs.remove(0), &output, filter)
    } else {
        run_on_arrays(entry, &settings, inputs, &output, &request.execution)
    }
}

/// The pipeline that a request names, its settings, and a file for each of its inputs.
pub(crate) fn open(request: &Request) -> Result<(&'static Entry, Settings, Vec<InputFile<'_>>)> {
    if FILTERS.iter().any(|filter| filter.name == request.name) {
        let problem = "is compiled ahead of time, so its schedule cannot be changed";
        return Err(Error::Request(format!("{} {problem}; choose another pipeline", request.name)));
    }
    let entry = find(&request.name).map_err(|unknown| {
        let others: String = FILTERS.iter().map(|filter| format!(", {}", filter.name)).collect();
        Error::Request(format!("{unknown}{others}"))
    })?;
    let settings = Settings::parse(entry, &request.settings)?;
    if request.inputs.len() != entry.inputs.len() {
        let names: Vec<_> = entry.inputs.iter().map(|input| input.name).collect();
        let (name, names, given) = (entry.name, names.join(", "), request.inputs.len());
        return Err(Error::Request(format!(
            "{name} takes one file for each of its inputs ({names}), but got {given}"
        )));
    }
    let inputs = request.inputs.iter().map(|path| InputFile::open(path));
    Ok((entry, settings, inputs.collect::<Result<_>>()?))
}

/// Checks the shapes of the arrays, and gives that of the output.
pub(crate) fn shapes(
    entry: &Entry,
    settings: &Settings,
    files: &mut [InputFile],
) -> Result<Vec<usize>> {
    let mut shapes = Vec::new();
    for (file, input) in files.iter_mut().zip(entry.inputs) {
        if !file.is_npy {
            let problem =
                format!("this is not a .npy file; {} needs {input} from numpy.save", entry.name);
            return Err(Error::file(file.path, problem));
        }
        shapes.push(npy::read_shape(file, input, entry.name)?);
    }
    let shapes: Vec<_> = shapes.iter().map(Vec::as_slice).collect();
    let paths = files.iter().map(|file| file.path);
    entry.check_shapes(&paths.zip(shapes.iter().copied()).collect::<Vec<_>>())?;
    Ok((entry.output_shape)(&shapes, settings))
}

/// The inputs, and zeros for an output of this shape.
pub(crate) fn read_arrays(
    entry: &Entry,
    files: Vec<InputFile>,
    shape: &[usize],
) -> Result<(Vec<AnyBuffer>, AnyBuffer)> {
    npy::count(shape).map_err(|problem| Error::Request(format!("the output: {problem}")))?;
    let inputs = files.into_iter().zip(entry.inputs).map(|(file, input)| npy::read(file, input.ty));
    Ok((inputs.collect::<Result<_>>()?, AnyBuffer::zeroed(entry.output_type, npy::extents(shape))?))
}

fn run_on_arrays(
    entry: &Entry,
    settings: &Settings,
    mut files: Vec<InputFile>,
    output: &OutputFile,
    execution: &Execution,
) -> Result<Report> {
    let shape = shapes(entry, settings, &mut files)?;
    if !output.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
        return Err(Error::file(output.path, "a .npy input gives an array; end this name in .npy"));
    }
    npy::count(&shape).map_err(|problem| Error::file(output.path, problem))?;

    let mut kernel = Kernel::compile(entry, settings, None, execution)?;
    let (inputs, mut result) = read_arrays(entry, files, &shape)?;
    kernel.call(&inputs.iter().map(AnyBuffer::view).collect::<Vec<_>>(), result.view_mut())?;
    result.copy_to_host().map_err(oxyhalide::Error::from)?;
    npy::write(output, result)?;
    Ok(Report { times: kernel.times, changes: Vec::new() })
}

fn run_filter(filter: &Filter, request: &Request) -> Result<Report> {
    let name = filter.name;
    let settings = Settings::parse_for(name, filter.settings, &request.settings)?;
    let [input] = &request.inputs[..] else {
        let given = request.inputs.len();
        return Err(Error::Request(format!("{name} takes one photograph, but got {given}")));
    };
    let (input, output) = (InputFile::open(input)?, OutputFile::check(&request.output)?);
    if input.is_npy {
        let problem = format!("{name} takes only photographs; save it as a PNG");
        return Err(Error::file(input.path, problem));
    }
    run_on_photo(input, &output, |photo| filter.apply(photo, &settings, &request.execution))
}

fn run_on_photo(
    file: InputFile,
    output: &OutputFile,
    filter: impl FnOnce(&Photo) -> Result<(Photo, Times)>,
) -> Result<Report> {
    let photo = read_photo(file)?;
    let format = Format::from_path(output.path).ok_or_else(|| {
        let problem = "a photograph gives a photograph; end this name in .png, .jpg, .tif or .webp";
        Error::file(output.path, problem)
    })?;
    let (result, times) = filter(&photo)?;
    let changes = result.changes_for(format).map_err(|error| Error::file(output.path, error))?;
    output.replace(|writer| result.write(writer, format))?;
    Ok(Report { times, changes })
}

pub(crate) fn read_photo(file: InputFile) -> Result<Photo> {
    Photo::read(file.reader).map_err(|error| match error {
        photo::Error::UnknownFormat => {
            Error::file(file.path, "this is not a PNG, JPEG, TIFF, WebP or .npy file; convert it")
        }
        other => Error::file(file.path, other),
    })
}
