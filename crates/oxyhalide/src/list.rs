//! Lists of arguments whose items may differ in Rust type.

use crate::{Argument, Expr, Func, ImageParam, LoopVar, Param, RVar, Var};

/// One item that converts to `T`, or a tuple, array, slice or `Vec` of them.
///
/// `f.at(x)`, `f.at((x + 1, y, 0))`, `f.at([x, y])` and `f.at(&coordinates)` all pass a list.
pub trait List<T> {
    /// The items, converted.
    fn into_vec(self) -> Vec<T>;
}

/// A `(min, extent)` pair for each dimension, in a tuple, array, slice or `Vec`.
pub trait Region {
    /// The pairs, converted.
    fn into_pairs(self) -> Vec<(Expr, Expr)>;
}

macro_rules! single {
    ($item:ty: $($source:ty),*) => {$(
        impl List<$item> for $source {
            fn into_vec(self) -> Vec<$item> {
                vec![self.into()]
            }
        }
    )*};
}

single!(Expr: Expr, &Expr, Var, RVar, &RVar, Param, &Param, usize, bool, f32, f64);
single!(Expr: i8, i16, i32, i64, u8, u16, u32, u64);
single!(Var: Var);
single!(LoopVar: LoopVar, Var, RVar, &RVar);
single!(Argument: Argument, &Argument, Param, &Param, ImageParam, &ImageParam);
single!(Func: Func, &Func);

impl<T, U: Into<T>, const N: usize> List<T> for [U; N] {
    fn into_vec(self) -> Vec<T> {
        self.into_iter().map(Into::into).collect()
    }
}

impl<T, U: Into<T>> List<T> for Vec<U> {
    fn into_vec(self) -> Vec<T> {
        self.into_iter().map(Into::into).collect()
    }
}

impl<T, U: Clone + Into<T>> List<T> for &[U] {
    fn into_vec(self) -> Vec<T> {
        self.iter().cloned().map(Into::into).collect()
    }
}

impl<T, U: Clone + Into<T>> List<T> for &Vec<U> {
    fn into_vec(self) -> Vec<T> {
        self.iter().cloned().map(Into::into).collect()
    }
}

impl<T, U: Clone + Into<T>, const N: usize> List<T> for &[U; N] {
    fn into_vec(self) -> Vec<T> {
        self.iter().cloned().map(Into::into).collect()
    }
}

impl<T> List<T> for () {
    fn into_vec(self) -> Vec<T> {
        Vec::new()
    }
}

macro_rules! tuples {
    ($($item:ident $min:ident $extent:ident $index:tt)*) => {
        impl<T, $($item: Into<T>),*> List<T> for ($($item,)*) {
            fn into_vec(self) -> Vec<T> {
                vec![$(self.$index.into()),*]
            }
        }

        impl<$($min: Into<Expr>, $extent: Into<Expr>),*> Region for ($(($min, $extent),)*) {
            fn into_pairs(self) -> Vec<(Expr, Expr)> {
                vec![$((self.$index.0.into(), self.$index.1.into())),*]
            }
        }
    };
}

tuples!(A A0 A1 0);
tuples!(A A0 A1 0 B B0 B1 1);
tuples!(A A0 A1 0 B B0 B1 1 C C0 C1 2);
tuples!(A A0 A1 0 B B0 B1 1 C C0 C1 2 D D0 D1 3);
tuples!(A A0 A1 0 B B0 B1 1 C C0 C1 2 D D0 D1 3 E E0 E1 4);
tuples!(A A0 A1 0 B B0 B1 1 C C0 C1 2 D D0 D1 3 E E0 E1 4 F F0 F1 5);
tuples!(A A0 A1 0 B B0 B1 1 C C0 C1 2 D D0 D1 3 E E0 E1 4 F F0 F1 5 G G0 G1 6);
tuples!(A A0 A1 0 B B0 B1 1 C C0 C1 2 D D0 D1 3 E E0 E1 4 F F0 F1 5 G G0 G1 6 H H0 H1 7);

impl<A: Into<Expr>, B: Into<Expr>> Region for Vec<(A, B)> {
    fn into_pairs(self) -> Vec<(Expr, Expr)> {
        self.into_iter().map(|(min, extent)| (min.into(), extent.into())).collect()
    }
}

impl<A: Into<Expr>, B: Into<Expr>, const N: usize> Region for [(A, B); N] {
    fn into_pairs(self) -> Vec<(Expr, Expr)> {
        Vec::from(self).into_pairs()
    }
}

impl<A: Clone + Into<Expr>, B: Clone + Into<Expr>> Region for &[(A, B)] {
    fn into_pairs(self) -> Vec<(Expr, Expr)> {
        self.to_vec().into_pairs()
    }
}

impl<A: Clone + Into<Expr>, B: Clone + Into<Expr>> Region for &Vec<(A, B)> {
    fn into_pairs(self) -> Vec<(Expr, Expr)> {
        self.clone().into_pairs()
    }
}
