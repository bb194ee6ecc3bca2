//! The call driver, with Rust functions in place of generated code.

use oxyhalide_runtime::internal::{
    BufferSpec, CallError, Code, Context, Options, Raw, Report, Signature,
};
use oxyhalide_runtime::{Buffer, Dim, Guard, Type, View, ViewMut};

// The kernel is `out(x, y) = in(x, y) + in(x + 1, y)` over i32, with x rounded up to fours.

#[repr(C)]
struct Image {
    origin: i64,
    /// Min, extent, stride and step.
    dims: [[i64; 4]; 2],
}

impl Image {
    fn at(&self, x: i64, y: i64) -> *mut i32 {
        (self.origin + 4 * (x * self.dims[0][3] + y * self.dims[1][3])) as *mut i32
    }

    fn rounded_width(&self) -> i64 {
        (self.dims[0][1] + 3) / 4 * 4
    }
}

unsafe extern "C" fn bounds(_: &Context, args: *const u64, table: *mut i64) -> i32 {
    // SAFETY: the signature has two buffers of rank 2.
    let ([_, out], table) =
        unsafe { (&*args.cast::<[Image; 2]>(), &mut *table.cast::<[[i64; 9]; 2]>()) };
    let [[x, width, ..], [y, height, ..]] = out.dims;
    let (rounded, bottom) = (out.rounded_width(), y + height - 1);
    *table =
        [0, 1].map(|less| [x, x + width - less, x, x + rounded - less, y, bottom, y, bottom, 1]);
    0
}

unsafe extern "C" fn body(_: &Context, args: *const u64) -> i32 {
    // SAFETY: the signature has two buffers of rank 2.
    let [input, out] = unsafe { &*args.cast::<[Image; 2]>() };
    let [[left, ..], [top, height, ..]] = out.dims;
    assert_eq!([input.dims[0][3], out.dims[0][3]], [1, 1]);
    for y in top..top + height {
        for x in left..left + out.rounded_width() {
            // SAFETY: these are in the touched regions.
            unsafe { *out.at(x, y) = *input.at(x, y) + *input.at(x + 1, y) };
        }
    }
    0
}

fn call_with(rows: [Option<i64>; 2], buffers: [Raw; 2], guard: Guard) -> Result<Report, CallError> {
    let spec = |row| BufferSpec { ty: Type::I32, strides: vec![Some(1), row], same_shape_as: None };
    let signature = Signature { params: 0, buffers: rows.map(spec).into(), inputs: 1 };
    let options = Options { guard: Some(guard), ..Options::default() };
    let context = Context::new(&|_, _| Ok(0), options).unwrap();
    // SAFETY: the functions above follow the signature, and the buffers are alive.
    unsafe { Code { bounds, body }.run(&signature, &context, &[], &buffers) }?;
    Ok(context.report())
}

fn call(input: impl Into<Raw>, output: impl Into<Raw>) -> Result<Report, CallError> {
    call_with([None; 2], [input.into(), output.into()], Guard::End)
}

fn ramp(width: i32, height: i32) -> Buffer<i32> {
    Buffer::from_fn([width, height], |[x, y]| x + 100 * y).unwrap()
}

#[test]
fn any_size_and_layout_gives_the_same_values_and_nothing_else_is_written() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let guard = [Guard::Start, Guard::End][random.usize(..2)];
        let [input, mut whole] = [(); 2].map(|()| {
            let mut buffer = ramp(12, 12).to_guarded(guard).unwrap();
            for dim in 0..2 {
                buffer = if random.bool() { buffer.flip(dim).unwrap() } else { buffer };
            }
            buffer.transpose(0, random.usize(..2)).unwrap().with_mins([-5, 7]).unwrap()
        });
        let (x, y) = (random.i32(-5..6), random.i32(7..19));
        let (width, height) = (random.i32(0..=6 - x), random.i32(0..=19 - y));
        let mut expected = whole.to_buffer().unwrap();
        let out = whole.view_mut().crop(0, x, width).unwrap().crop(1, y, height).unwrap();
        out.for_each_point(|p| expected[p] = input[p] + input[[p[0] + 1, p[1]]]);
        call_with([None; 2], [(&input).into(), (&out).into()], guard).unwrap();
        assert_eq!(whole.to_vec(), expected.to_vec());
    }
}

#[test]
fn only_buffers_that_need_it_are_copied() {
    let copies = |input, output| call(&ramp(input, 2), &ramp(output, 2)).unwrap().padded_copies;
    assert_eq!([copies(9, 8), copies(9, 7), copies(8, 7), copies(0, 0)], [0, 1, 2, 0]);
}

#[test]
fn a_compiled_row_stride_leaves_room_to_pad_an_input_but_not_an_output() {
    let (input, out) = (ramp(4, 2), ramp(3, 2));
    call_with([Some(4), None], [(&input).into(), (&out).into()], Guard::End).unwrap();
    assert_eq!(out.to_vec(), [1, 3, 5, 201, 203, 205]);
    let refused = call_with([None, Some(3)], [(&input).into(), (&out).into()], Guard::End);
    assert!(matches!(refused, Err(CallError::StridesTooTight { buffer: 1, .. })));
}

#[test]
fn a_stride_does_not_matter_where_one_coordinate_is_touched() {
    let (input, out) = (ramp(5, 3), ramp(4, 1).with_mins([0, 2]).unwrap());
    let report = call_with([Some(77); 2], [(&input).into(), (&out).into()], Guard::End).unwrap();
    assert_eq!((report.padded_copies, out.to_vec()), (0, vec![401, 403, 405, 407]));
}

#[test]
fn unfit_buffers_are_refused() {
    let (input, out) = (ramp(4, 2), ramp(4, 2));
    let error = |input: Raw, output: Raw| format!("{:?}", call(input, output).unwrap_err());
    let with_input = |input: Raw| error(input, (&out).into());
    assert_eq!(with_input((&input).into()), "TooSmall { buffer: 0, needed: [(0, 4), (0, 1)] }");
    assert_eq!(with_input((&out).into()), "Overlap { output: 1, other: 0 }");
    let bytes = View::from_slice(&[0u8], [1, 1]).unwrap();
    assert_eq!(with_input((&bytes).into()), "WrongType { buffer: 0, found: U8 }");
    let row = input.view().slice(1, 0).unwrap();
    assert_eq!(with_input((&row).into()), "WrongRank { buffer: 0, found: 1 }");
    let mut data = [0; 2];
    let folded = ViewMut::from_strided(&mut data, &[Dim::new(0, 2, 1), Dim::new(0, 2, 0)]).unwrap();
    assert_eq!(error((&input).into(), (&folded).into()), "Overlap { output: 1, other: 1 }");
}

#[test]
fn new_outputs_take_the_compiled_layout() {
    let strides = |fixed: [Option<i64>; 3]| {
        let spec = BufferSpec { ty: Type::U8, strides: fixed.into(), same_shape_as: None };
        let buffer = spec.allocate(&[(0, 5), (-1, 4), (0, 3)]).unwrap().typed::<u8>().unwrap();
        assert_eq!(buffer.to_vec(), [0; 60]);
        [0, 1, 2].map(|dim| buffer.dim(dim).stride)
    };
    assert_eq!(strides([Some(1), None, None]), [1, 5, 20]);
    assert_eq!(strides([Some(3), None, Some(1)]), [3, 15, 1]);
    assert_eq!(strides([Some(-1), None, Some(64)]), [-1, 5, 64]);
}
