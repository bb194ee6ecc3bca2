//! Runs pipelines compiled and evaluated, and shows errors with the line that they point at.

use expect_test::Expect;
use oxyhalide::*;

/// A function or a pipeline.
pub trait Outputs {
    fn pipeline(&self) -> Pipeline;
}

impl Outputs for Func {
    fn pipeline(&self) -> Pipeline {
        Pipeline::new(self)
    }
}

impl Outputs for Pipeline {
    fn pipeline(&self) -> Pipeline {
        self.clone()
    }
}

/// A pipeline that is compiled for the host, with the evaluator to check each run.
pub struct Checked {
    compiled: Kernel,
    oracle: Kernel,
}

impl Checked {
    #[track_caller]
    pub fn new(outputs: &impl Outputs) -> Checked {
        Checked::for_target(outputs, Target::host())
    }

    #[track_caller]
    pub fn for_target(outputs: &impl Outputs, target: Target) -> Checked {
        let compiled = outputs.pipeline().compile(&target).unwrap();
        Checked { compiled, oracle: outputs.pipeline().compile(&target.with_evaluator()).unwrap() }
    }

    /// The outputs, which are the evaluator's on one thread and on four, between guard pages.
    #[track_caller]
    pub fn run(&self, extents: &[i32]) -> Vec<AnyBuffer> {
        let expected = self.oracle.call().realize_all(extents).unwrap();
        for (threads, guard) in [(1, Guard::End), (4, Guard::Start)] {
            let mut call = self.compiled.call().threads(threads).guard_pages(guard);
            for (found, expected) in call.realize_all(extents).unwrap().iter().zip(&expected) {
                expected.for_each_point(|point| {
                    let [found, expected] = [found, expected].map(|values| {
                        Expr::from_bits(values.ty(), values.get_raw(point).unwrap()).to_string()
                    });
                    assert_eq!(found, expected, "at {point:?} of {extents:?}, {threads} threads");
                });
            }
        }
        expected
    }

    #[track_caller]
    pub fn values<T: Element>(&self, extents: &[i32]) -> Vec<T> {
        self.run(extents).remove(0).typed().unwrap().to_vec()
    }
}

/// The first output, compiled and checked against the evaluator.
#[track_caller]
pub fn values<T: Element>(outputs: &impl Outputs, extents: &[i32]) -> Vec<T> {
    Checked::new(outputs).values(extents)
}

/// An input that is set to `value` at each point, and ends at a guard page.
pub fn image<T: Element, const N: usize>(
    name: &str,
    extents: [i32; N],
    value: impl FnMut([i32; N]) -> T,
) -> ImageParam {
    let image = ImageParam::new(name, T::TYPE, N);
    image.set(Buffer::from_fn(extents, value).unwrap().to_guarded(Guard::End).unwrap()).unwrap();
    image
}

/// An input of one dimension.
pub fn list<T: Element>(name: &str, values: &[T]) -> ImageParam {
    image(name, [values.len() as i32], |[x]| values[x as usize])
}

/// Checks the loop nest, and the results at sizes from empty to several tiles. Inputs must cover
/// an output of 40 in each dimension.
#[track_caller]
pub fn check(outputs: &impl Outputs, nest: Expect) {
    let pipeline = outputs.pipeline();
    nest.assert_eq(&pipeline.loop_nest(&Target::host()).unwrap());
    let (checked, rank) = (Checked::new(outputs), pipeline.outputs()[0].rank());
    for extents in [[0, 3, 3], [1, 1, 1], [3, 2, 3], [16, 8, 3], [37, 23, 3]] {
        checked.run(&extents[..rank]);
    }
}

/// Checks an error's text. Its location is shown as the line of source that is there.
macro_rules! refused {
    ($result:expr, $text:expr) => {{
        let source = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../", file!()));
        $text.assert_eq(&$crate::support::shown($result.map(drop).unwrap_err(), source))
    }};
}
pub(crate) use refused;

#[track_caller]
pub fn shown(error: Error, source: &str) -> String {
    let at = error.location().unwrap_or_else(|| panic!("no location: {error}"));
    assert_eq!(at.file(), Location::caller().file(), "{error}");
    assert!(error.fix().is_some(), "{error}");
    let line = source.lines().nth(at.line() as usize - 1).unwrap().trim();
    let line = line.split(", expect![").next().unwrap_or(line);
    let message = error.to_string().replacen(&format!("{at}: "), "", 1);
    format!("at: {line}\n{:?}: {message}\n", error.kind())
}
