//! From a request on the command line to a file on the disk.

use crate::files::{InputFile, OutputFile};
use crate::kernel::{Kernel, Scheduling};
use crate::passes::Jit;
use crate::{Entry, Error, Execution, FILTERS, Filter, Result, Settings, Times, find, npy};
use oxyhalide::AnyBuffer;
use oxyhalide_imaging::photo::{self, Format, Photo};
use std::collections::hash_map::{self, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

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

/// Writes one file. [`Batch`](crate::Batch) fills a folder.
pub fn run(request: &Request) -> Result<Report> {
    Runner::new(request)?.run(&request.inputs, &request.output)
}

/// A pipeline with its settings, and the code that has been compiled for it so far.
///
/// Threads may share it. They read and write files side by side, and take turns to compute.
pub(crate) struct Runner<'a> {
    work: Work<'a>,
    settings: Settings,
    execution: &'a Execution,
}

enum Work<'a> {
    Entry(&'static Entry, Mutex<Kernels<'a>>),
    Filter(&'static Filter, Mutex<Jit<'a>>),
}

/// By the form of the photograph, or `None` for arrays.
type Kernels<'a> = HashMap<Option<usize>, Kernel<'a>>;

impl<'a> Runner<'a> {
    pub fn new(request: &'a Request) -> Result<Runner<'a>> {
        let execution = &request.execution;
        let filter = FILTERS.iter().find(|filter| filter.name == request.name);
        if let (Some(filter), Scheduling::ByHand) = (filter, &execution.scheduling) {
            let settings = Settings::parse_for(filter.name, filter.settings, &request.settings)?;
            let work = Work::Filter(filter, Mutex::new(Jit::new(execution)));
            return Ok(Runner { work, settings, execution });
        }
        let (entry, settings) = choose(request)?;
        Ok(Runner { work: Work::Entry(entry, Mutex::default()), settings, execution })
    }

    /// How many files make one result.
    pub fn arity(&self) -> usize {
        match self.work {
            Work::Entry(entry, _) => entry.inputs.len(),
            Work::Filter(..) => 1,
        }
    }

    pub fn run(&self, inputs: &[PathBuf], output: &Path) -> Result<Report> {
        if self.arity() == 1 && inputs.len() != 1 {
            let problem = format!("{} inputs need a folder; name one, as in -o out/", inputs.len());
            return Err(Error::file(output, problem));
        }
        if self.arity() == 1 && inputs[0].is_dir() {
            let problem = "a folder of inputs needs a folder of results; name one, as in -o out/";
            return Err(Error::file(output, problem));
        }
        match &self.work {
            Work::Entry(entry, kernels) => {
                let (mut files, output) = (open_all(entry, inputs)?, OutputFile::check(output)?);
                if !entry.takes_photos() || files[0].is_npy {
                    return self.run_on_arrays(entry, kernels, files, &output);
                }
                run_on_photo(files.remove(0), &output, |photo| {
                    let kernels = &mut turn(kernels);
                    entry.filter_by(
                        self.kernel(entry, kernels, Some(photo))?,
                        photo,
                        &self.settings,
                    )
                })
            }
            Work::Filter(filter, jit) => {
                let (input, output) = (InputFile::open(&inputs[0])?, OutputFile::check(output)?);
                if input.is_npy {
                    let problem =
                        format!("{} takes only photographs; save it as a PNG", filter.name);
                    return Err(Error::file(input.path, problem));
                }
                run_on_photo(input, &output, |photo| {
                    filter.apply(photo, &self.settings, &mut turn(jit))
                })
            }
        }
    }

    fn kernel<'k>(
        &self,
        entry: &Entry,
        kernels: &'k mut Kernels<'a>,
        photo: Option<&Photo>,
    ) -> Result<&'k mut Kernel<'a>> {
        let is_first = kernels.is_empty();
        match kernels.entry(photo.map(entry.form)) {
            hash_map::Entry::Occupied(known) => Ok(known.into_mut()),
            hash_map::Entry::Vacant(place) => {
                match Kernel::compile(entry, &self.settings, photo, self.execution) {
                    Ok(kernel) => Ok(place.insert(kernel)),
                    // As with a schedule for another pipeline, the input is not at fault.
                    Err(error) if is_first => Err(Error::Request(error.to_string())),
                    Err(error) => Err(error),
                }
            }
        }
    }

    fn run_on_arrays(
        &self,
        entry: &Entry,
        kernels: &Mutex<Kernels<'a>>,
        mut files: Vec<InputFile>,
        output: &OutputFile,
    ) -> Result<Report> {
        let shape = shapes(entry, &self.settings, &mut files)?;
        if !npy::has_extension(output.path) {
            return Err(Error::file(
                output.path,
                "a .npy input gives an array; end this name in .npy",
            ));
        }
        npy::count(&shape).map_err(|problem| Error::file(output.path, problem))?;

        let mut kernels = turn(kernels);
        let kernel = self.kernel(entry, &mut kernels, None)?;
        let (inputs, mut result) = read_arrays(entry, files, &shape)?;
        kernel.call(&inputs.iter().map(AnyBuffer::view).collect::<Vec<_>>(), result.view_mut())?;
        result.copy_to_host().map_err(oxyhalide::Error::from)?;
        let times = kernel.take_times();
        drop((kernels, inputs));
        npy::write(output, result)?;
        Ok(Report { times, changes: Vec::new() })
    }
}

fn turn<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("no thread panics in its turn")
}

/// The pipeline that a request names, its settings, and a file for each of its inputs.
pub(crate) fn open(request: &Request) -> Result<(&'static Entry, Settings, Vec<InputFile<'_>>)> {
    let (entry, settings) = choose(request)?;
    Ok((entry, settings, open_all(entry, &request.inputs)?))
}

pub(crate) fn choose(request: &Request) -> Result<(&'static Entry, Settings)> {
    crate::filters::refuse_several(&request.name)?;
    let entry = find(&request.name).map_err(|unknown| {
        let others: String = FILTERS.iter().map(|filter| format!(", {}", filter.name)).collect();
        Error::Request(format!("{unknown}{others}"))
    })?;
    Ok((entry, Settings::parse(entry, &request.settings)?))
}

pub(crate) fn open_all<'p>(entry: &Entry, paths: &'p [PathBuf]) -> Result<Vec<InputFile<'p>>> {
    if paths.len() != entry.inputs.len() {
        let names: Vec<_> = entry.inputs.iter().map(|input| input.name).collect();
        let (name, names, given) = (entry.name, names.join(", "), paths.len());
        return Err(Error::Request(format!(
            "{name} takes one file for each of its inputs ({names}), but got {given}"
        )));
    }
    paths.iter().map(|path| InputFile::open(path)).collect()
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
    drop(photo);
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
