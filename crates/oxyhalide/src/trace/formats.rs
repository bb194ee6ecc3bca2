//! The headers of the files that `debug_to_file` writes. Each holds raw little-endian values.

use crate::Type;
use std::path::Path;

#[derive(Clone, Copy)]
pub(super) enum Format {
    /// NumPy's, version 1.
    Npy,
    /// ImageStack's.
    Tmp,
    /// MATLAB's, level 5.
    Mat,
    /// A grey page for each plane.
    Tiff,
}

pub(super) struct Array<'a> {
    pub name: &'a str,
    pub ty: Type,
    pub extents: &'a [i32],
    /// Dimension 0 changes fastest.
    pub data: Vec<u8>,
}

/// In the order of `.tmp`'s codes, each with MATLAB's class and its type of data.
const NUMBERS: [(Type, u32, u32); 10] = [
    (Type::F32, 7, 7),
    (Type::F64, 6, 9),
    (Type::U8, 9, 2),
    (Type::I8, 8, 1),
    (Type::U16, 11, 4),
    (Type::I16, 10, 3),
    (Type::U32, 13, 6),
    (Type::I32, 12, 5),
    (Type::U64, 15, 13),
    (Type::I64, 14, 12),
];

fn number(ty: Type) -> Option<usize> {
    NUMBERS.iter().position(|known| known.0 == if ty == Type::Bool { Type::U8 } else { ty })
}

fn words(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

impl Format {
    pub fn of(path: &Path) -> Option<Format> {
        Some(match path.extension()?.to_ascii_lowercase().to_str()? {
            "npy" => Format::Npy,
            "tmp" => Format::Tmp,
            "mat" => Format::Mat,
            "tif" | "tiff" => Format::Tiff,
            _ => return None,
        })
    }

    pub fn holds(self, ty: Type) -> bool {
        number(ty).is_some() || ty == Type::F16 && matches!(self, Format::Npy | Format::Tiff)
    }

    pub fn max_rank(self) -> usize {
        if let Format::Tmp = self { 4 } else { usize::MAX }
    }

    /// Nothing if the format cannot count that far.
    pub fn encode(self, array: Array) -> Option<Vec<u8>> {
        match self {
            Format::Npy => Some([npy_header(&array), array.data].concat()),
            Format::Tmp => {
                let header = array.extents(4).chain([number(array.ty)? as u32]);
                Some([words(header), array.data].concat())
            }
            Format::Mat => mat(array),
            Format::Tiff => tiff(array),
        }
    }
}

impl Array<'_> {
    /// At least `least` of them.
    fn extents(&self, least: usize) -> impl Iterator<Item = u32> {
        let extent = |dim| self.extents.get(dim).map_or(1, |&extent: &i32| extent as u32);
        (0..self.extents.len().max(least)).map(extent)
    }
}

fn npy_header(array: &Array) -> Vec<u8> {
    let kind = match array.ty {
        Type::Bool => 'b',
        ty if ty.is_float() => 'f',
        ty if ty.is_int() => 'i',
        _ => 'u',
    };
    let shape: String = array.extents.iter().rev().map(|extent| format!("{extent},")).collect();
    let bytes = array.ty.bytes();
    let text = format!("{{'descr': '<{kind}{bytes}', 'fortran_order': False, 'shape': ({shape})}}");
    // With the ten bytes before it and a newline, the data starts at a multiple of 64.
    let width = (text.len() + 11).next_multiple_of(64) - 11;
    let text = format!("{text:width$}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
}

fn mat(array: Array) -> Option<Vec<u8>> {
    let element = |ty: u32, content: &[u8]| {
        let padding = vec![0; content.len().next_multiple_of(8) - content.len()];
        Some([&words([ty, content.len().try_into().ok()?]), content, &padding].concat())
    };
    let (_, class, data_type) = NUMBERS[number(array.ty)?];
    let mut name = array.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert(0, 'v');
    }
    // MATLAB's names are no longer.
    name.truncate(63);
    let [int8, int32, uint32, matrix] = [1, 5, 6, 14];
    let parts = [
        element(uint32, &words([class, 0]))?,
        element(int32, &words(array.extents(2)))?,
        element(int8, name.as_bytes())?,
        element(data_type, &array.data)?,
    ];
    let header = format!("{:124}\0\x01IM", "MATLAB 5.0 MAT-file, written by oxyhalide");
    Some([header.into_bytes(), element(matrix, &parts.concat())?].concat())
}

fn tiff(array: Array) -> Option<Vec<u8>> {
    const TAGS: usize = 10;
    let [short, long] = [3u32, 4];
    let (ty, sides) = (array.ty, array.extents(2).take(2).collect::<Vec<_>>());
    let page_bytes = sides[0] as usize * sides[1] as usize * ty.bytes();
    let pages = array.data.len() / page_bytes;
    let first_directory = (8 + array.data.len()).next_multiple_of(2);
    let directory = |page: usize| u32::try_from(first_directory + page * (6 + 12 * TAGS)).ok();
    directory(pages)?;
    let mut file = [b"II*\0", &words([directory(0)?])[..], &array.data].concat();
    file.resize(first_directory, 0);
    for page in 0..pages {
        let tags: [(u32, u32, u32); TAGS] = [
            (256, long, sides[0]),                       // ImageWidth
            (257, long, sides[1]),                       // ImageLength
            (258, short, 8 * ty.bytes() as u32),         // BitsPerSample
            (259, short, 1),                             // Compression: none
            (262, short, 1),                             // PhotometricInterpretation: 0 is black
            (273, long, (8 + page * page_bytes) as u32), // StripOffsets
            (277, short, 1),                             // SamplesPerPixel
            (278, long, sides[1]),                       // RowsPerStrip
            (279, long, page_bytes as u32),              // StripByteCounts
            (339, short, 1 + u32::from(ty.is_int()) + 2 * u32::from(ty.is_float())), // SampleFormat
        ];
        file.extend((TAGS as u16).to_le_bytes());
        file.extend(words(
            tags.into_iter().flat_map(|(tag, ty, value)| [ty << 16 | tag, 1, value]),
        ));
        file.extend(words([if page + 1 < pages { directory(page + 1)? } else { 0 }]));
    }
    Some(file)
}
