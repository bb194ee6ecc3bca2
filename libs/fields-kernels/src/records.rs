//! The lists that the pipelines pass to each other.

use oxyhalide::prelude::*;

/// A list of records, indexed `(field, record)`.
pub(crate) fn records(name: &str, ty: Type, fields: i32) -> ImageParam {
    let list = ImageParam::new(name, ty, 2);
    list.dim(0).set_bounds(0, fields).dim(1).set_min(0).set_stride(fields);
    list
}

/// Makes each value of `out` a list of records too.
pub(crate) fn write_records(out: &Func, field: Var, fields: i32) {
    out.bound(field, 0, fields);
    for buffer in out.output_buffers() {
        buffer.dim(0).set_bounds(0, fields).dim(1).set_min(0).set_stride(fields);
    }
}

/// An index that comes from data, kept inside a list.
pub(crate) fn within(list: &ImageParam, index: Expr) -> Expr {
    clamp(index, 0, list.height() - 1)
}

/// A single record of doubles.
pub(crate) fn doubles(name: &str, fields: i32) -> ImageParam {
    let record = ImageParam::new(name, Type::F64, 1);
    record.dim(0).set_bounds(0, fields);
    record
}
