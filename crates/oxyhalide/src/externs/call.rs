//! Functions of scalars that expressions call.

use super::ExternError;
use crate::error::{count, refuse};
use crate::expr::{Kind, typing};
use crate::host::{Host, guarded};
use crate::{Element, Expr, List, Location, Result, Type};
use std::fmt;
use std::sync::Arc;

/// A function of the embedding program that expressions can call, one point at a time.
///
/// Its result must depend only on its arguments: the schedule decides how often it is called, in
/// what order and on which threads. If it panics, the run fails with an error.
///
/// ```
/// use oxyhalide::prelude::*;
///
/// let cube_root = ExternFn::new("cube_root", |value: f32| value.cbrt());
/// let x = Var::new("x");
/// let roots = func("roots", x, cube_root.call(f32(x)));
/// assert_eq!(roots.types(), [Type::F32]);
/// ```
#[derive(Clone)]
pub struct ExternFn(Arc<Callback>);

type Untyped = dyn Fn(&[u64]) -> Result<u64, ExternError> + Send + Sync;

struct Callback {
    name: String,
    at: Location,
    args: Vec<Type>,
    result: Type,
    run: Box<Untyped>,
}

/// A closure, or an `extern "C" fn` pointer, of up to six [`Element`]s that returns one.
/// `Args` only tells the implementations apart.
pub trait TypedFn<Args>: sealed::RawFn<Args> + Send + Sync + 'static {}

mod sealed {
    pub trait RawFn<Args> {
        /// The types of the arguments, and of the result.
        fn signature() -> (Vec<crate::Type>, crate::Type);

        /// Calls it on the bits of its arguments.
        fn call_raw(&self, args: &[u64]) -> u64;
    }
}

macro_rules! typed_fns {
    ($($arg:ident $index:tt)*) => {
        typed_fns!(@impl [F: Fn($($arg),*) -> R + Send + Sync + 'static,] F, ($($arg,)*); $($arg $index)*);
        typed_fns!(@impl [] extern "C" fn($($arg),*) -> R, [($($arg,)*); 0]; $($arg $index)*);
    };
    (@impl [$($generics:tt)*] $function:ty, $marker:ty; $($arg:ident $index:tt)*) => {
        impl<$($generics)* $($arg: Element,)* R: Element> TypedFn<($marker, R)> for $function {}

        impl<$($generics)* $($arg: Element,)* R: Element> sealed::RawFn<($marker, R)> for $function {
            fn signature() -> (Vec<Type>, Type) {
                (vec![$($arg::TYPE),*], R::TYPE)
            }

            fn call_raw(&self, _args: &[u64]) -> u64 {
                self($($arg::from_raw(_args[$index])),*).to_raw()
            }
        }
    };
}

typed_fns!();
typed_fns!(A0 0);
typed_fns!(A0 0 A1 1);
typed_fns!(A0 0 A1 1 A2 2);
typed_fns!(A0 0 A1 1 A2 2 A3 3);
typed_fns!(A0 0 A1 1 A2 2 A3 3 A4 4);
typed_fns!(A0 0 A1 1 A2 2 A3 3 A4 4 A5 5);

impl ExternFn {
    /// A function whose types are those of a Rust closure or a C function pointer.
    #[track_caller]
    pub fn new<Args, F: TypedFn<Args>>(name: &str, function: F) -> ExternFn {
        let (args, result) = F::signature();
        ExternFn::untyped(name, &args, result, move |args| Ok(function.call_raw(args)))
    }

    /// A function that takes and returns the zero-extended bits of values, and may fail.
    #[track_caller]
    pub fn untyped(
        name: &str,
        args: &[Type],
        result: Type,
        function: impl Fn(&[u64]) -> Result<u64, ExternError> + Send + Sync + 'static,
    ) -> ExternFn {
        let (name, at, args) = (name.to_owned(), Location::caller(), args.to_vec());
        ExternFn(Arc::new(Callback { name, at, args, result, run: Box::new(function) }))
    }

    /// The result for these arguments.
    #[track_caller]
    pub fn call(&self, args: impl List<Expr>) -> Expr {
        Expr::build(args.into_vec(), |given| {
            let Callback { name, args, result, .. } = &*self.0;
            if given.len() != args.len() {
                refuse!(Rank, "`{name}` takes {}, but is given {}", count(args.len(), "argument"),
                    given.len(); "give one for each of its types");
            }
            let mut operands = vec![Expr::from(true)];
            for (arg, &ty) in given.into_iter().zip(args) {
                operands.push(typing::exactly(&format!("this argument of `{name}`"), ty, arg)?);
            }
            Ok(Expr::node(Kind::Host(Host::Call(self.clone())), *result, operands))
        })
    }

    /// The name that errors use.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The types of the arguments, and of the result.
    pub(crate) fn signature(&self) -> (&[Type], Type) {
        (&self.0.args, self.0.result)
    }

    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn run(&self, args: &[u64]) -> Result<u64> {
        let Callback { name, at, result, run, .. } = &*self.0;
        let bits = guarded(format_args!("`{name}`"), at, || run(args))?;
        Ok(bits & (u64::MAX >> (64 - result.bits())))
    }
}

impl fmt::Debug for ExternFn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ExternFn({})", self.name())
    }
}
