//! Chooses strides for new memory around those that are compiled in.

pub(super) struct Layout {
    pub strides: Vec<i64>,
    /// Where the element at the mins lies, which negative strides move from 0.
    pub first: i64,
    pub elements: i64,
}

pub(super) enum LayoutError {
    TooTight,
    TooLarge,
}

impl Layout {
    /// Room for `extents`, all positive, in which any box of size `distinct` has no two elements
    /// at one address.
    pub fn new(
        fixed: &[Option<i64>],
        extents: &[i64],
        distinct: &[i64],
    ) -> Result<Layout, LayoutError> {
        let mut strides: Vec<i64> = fixed.iter().map(|stride| stride.unwrap_or(0)).collect();
        let (mut pinned, free): (Vec<_>, Vec<_>) =
            (0..fixed.len()).partition(|&dim| fixed[dim].is_some());
        pinned.sort_by_key(|&dim| strides[dim].unsigned_abs());
        let (mut pinned, mut free) = (pinned.into_iter().peekable(), free.into_iter().peekable());

        let (mut first, mut elements, mut distinct_span) = (0, 1i64, 1i64);
        loop {
            // A free dimension goes inside the next pinned one if it fits there.
            let room = pinned.peek().map_or(i64::MAX, |&dim| strides[dim].saturating_abs());
            let dim = match free.next_if(|&dim| elements.saturating_mul(extents[dim]) <= room) {
                Some(dim) => {
                    strides[dim] = elements;
                    dim
                }
                None => match pinned.next() {
                    Some(dim) => dim,
                    None => return Ok(Layout { strides, first, elements }),
                },
            };
            let size = strides[dim].saturating_abs();
            if distinct[dim] > 1 && size < distinct_span {
                return Err(LayoutError::TooTight);
            }
            let reach = size.checked_mul(extents[dim] - 1).ok_or(LayoutError::TooLarge)?;
            elements = elements.checked_add(reach).ok_or(LayoutError::TooLarge)?;
            distinct_span += size * (distinct[dim] - 1);
            first += if strides[dim] < 0 { reach } else { 0 };
        }
    }
}
