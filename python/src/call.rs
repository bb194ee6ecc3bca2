//! Calling a kernel with Python's arguments. The usual call never leaves this file.

use crate::arguments::{Image, Param, Role};
use crate::buffer::{Access, Memory, Strided};
use crate::errors::{HalideError, raise, refuse};
use crate::pipeline::{Kernel, revision};
use crate::{protocol, scalars};
use oxyhalide::{self as oxy, Call};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use smallvec::SmallVec;

type Region = Vec<(i32, i32)>;

/// What one positional argument is for.
enum Slot {
    Param(oxy::Param),
    Input(oxy::ImageParam),
    Output,
    /// The pipeline does not use it.
    Unused,
}

/// An argument, held for the length of a call.
enum Value {
    Bits(u64),
    Buffer(Py<Strided>),
    Array(Strided),
    Absent,
}

impl Value {
    fn memory(&self) -> Option<&Strided> {
        match self {
            Value::Buffer(strided) => Some(strided.get()),
            Value::Array(strided) => Some(strided),
            _ => None,
        }
    }
}

/// The base of Python's `Callable`. What it cannot run as given goes to `_call_generally`.
#[pyclass(frozen, subclass, module = "oxyhalide._native")]
pub struct Caller {
    kernel: oxy::Kernel,
    slots: Vec<Slot>,
    /// The keyword of each slot, or none if two are the same.
    names: Vec<Py<PyString>>,
}

impl Slot {
    #[inline]
    fn value(&self, given: &Bound<'_, PyAny>) -> Option<Value> {
        match self {
            Slot::Param(param) => scalars::try_bits(param.ty(), given).map(Value::Bits),
            Slot::Unused => Some(Value::Absent),
            _ => match given.cast::<Memory>() {
                Ok(memory) => memory.get().strided(given.py()).map(Value::Buffer),
                Err(_) => protocol::import(given).ok()?.map(Value::Array),
            },
        }
    }
}

impl Caller {
    /// `None` unless every argument can be used as it is.
    #[inline]
    fn try_run<'a, 'py: 'a>(
        &self,
        py: Python<'py>,
        args: impl ExactSizeIterator<Item = Borrowed<'a, 'py, PyAny>>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> Option<PyResult<()>> {
        let positional = args.len();
        if positional + keywords.map_or(0, |keywords| keywords.len()) != self.slots.len() {
            return None;
        }
        let mut values = SmallVec::<[Value; 6]>::new();
        for (slot, given) in self.slots.iter().zip(args) {
            values.push(slot.value(&given)?);
        }
        for (position, slot) in self.slots.iter().enumerate().skip(positional) {
            values.push(slot.value(&keywords?.get_item(self.names.get(position)?).ok()??)?);
        }
        let mut call = self.kernel.call();
        for (slot, value) in self.slots.iter().zip(&values) {
            call = match slot {
                Slot::Output => call.output(value.memory()?.try_writable()?),
                Slot::Input(_) if value.memory()?.access == Access::None => return None,
                _ => add_input(call, slot, value),
            };
        }
        Some(py.detach(|| call.run()).map_err(|error| raise(py, &error)))
    }
}

#[inline]
fn add_input<'a>(call: Call<'a>, slot: &Slot, value: &'a Value) -> Call<'a> {
    match (slot, value, value.memory()) {
        (Slot::Param(param), Value::Bits(bits), _) => call.param_raw(param, *bits),
        (Slot::Input(image), _, Some(memory)) => call.input(image, &*memory.buffer),
        _ => call,
    }
}

#[pymethods]
impl Caller {
    /// `inputs` has a `Param`, an `Image` or `None` for each argument before the outputs.
    #[new]
    fn new(kernel: &Kernel, inputs: Vec<Bound<'_, PyAny>>, names: Vec<Py<PyString>>) -> Caller {
        let slot = |input: &Bound<'_, PyAny>| match (
            input.cast::<Param>(),
            input.cast::<Image>().map(|image| &image.get().0),
        ) {
            (Ok(param), _) => Slot::Param(param.get().0.clone()),
            (_, Ok(Role::Input(image))) => Slot::Input(image.clone()),
            _ => Slot::Unused,
        };
        let outputs = kernel.0.output_buffers().map(|_| Slot::Output);
        Caller {
            kernel: kernel.0.clone(),
            slots: inputs.iter().map(slot).chain(outputs).collect(),
            names,
        }
    }

    #[pyo3(signature = (*args, **keywords))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<()> {
        if let Some(outcome) = this.get().try_run(this.py(), args.iter_borrowed(), keywords) {
            return outcome;
        }
        this.call_method1(intern!(this.py(), "_call_generally"), (args, keywords)).map(drop)
    }

    /// Runs with arguments that Python has put in order and checked.
    fn _run(&self, args: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.try_run(args.py(), args.iter_borrowed(), None).unwrap_or_else(|| {
            Err(refuse::<HalideError>(args.py(), "an argument changed during the call"))
        })
    }

    /// The usual `realize`: fills one output, if it can be used and nothing has changed `since`.
    fn _fill_if_current(&self, since: u64, output: &Bound<'_, PyAny>) -> PyResult<bool> {
        let run = || self.try_run(output.py(), [output.as_borrowed()].into_iter(), None);
        Ok((since == revision()).then(run).flatten().transpose()?.is_some())
    }

    /// Computes into new buffers. `None` unless `sizes` has an extent for each dimension.
    fn _realize(&self, sizes: &Bound<'_, PyAny>) -> PyResult<Option<Vec<Strided>>> {
        let fits = |extents: &Vec<i32>| {
            self.kernel.output_buffers().all(|(_, rank)| rank == extents.len())
        };
        let Some(extents) = sizes.extract().ok().filter(fits) else { return Ok(None) };
        let buffers = sizes.py().detach(|| self.kernel.call().realize_all(extents));
        let buffers = buffers.map_err(|error| raise(sizes.py(), &error))?;
        Ok(Some(buffers.into_iter().map(Strided::owning).collect()))
    }

    /// Whether the argument at this position is a scalar that its parameter can hold.
    fn _accepts(&self, position: usize, value: &Bound<'_, PyAny>) -> bool {
        self.slots.get(position).and_then(|slot| slot.value(value)).is_some()
    }

    /// The region needed of each input. An input that is `None` is given the shape that it needs.
    fn _needed_regions(
        &self,
        py: Python<'_>,
        inputs: Vec<Bound<'_, PyAny>>,
        outputs: Vec<Region>,
    ) -> PyResult<Vec<(Image, Region)>> {
        let given = self.slots.iter().zip(&inputs);
        let values: Vec<_> =
            given.map(|(slot, given)| slot.value(given).unwrap_or(Value::Absent)).collect();
        let call = (self.slots.iter().zip(&values))
            .fold(self.kernel.call(), |call, (slot, value)| add_input(call, slot, value));
        let outputs: Vec<_> = outputs.iter().map(Vec::as_slice).collect();
        let needed =
            py.detach(move || call.needed_regions(&outputs)).map_err(|error| raise(py, &error))?;
        Ok(needed.into_iter().map(|(image, region)| (Image(Role::Input(image)), region)).collect())
    }
}
