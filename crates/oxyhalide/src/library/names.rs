//! Keeps the user's text from meaning anything to C: symbols are checked, and the rest is quoted.

use super::support;
use crate::error::refuse;
use crate::{Result, Type};

const MAX_SYMBOL_BYTES: usize = 200;

/// Of C and C++, with the macros that compilers or the standard headers define.
const KEYWORDS: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case \
    catch char class co_await co_return co_yield compl complex concept const const_cast consteval \
    constexpr constinit continue decltype default defined delete do double dynamic_cast else enum \
    errno explicit export extern false float for friend goto i386 if inline int linux long main \
    mutable namespace new noexcept not not_eq nullptr offsetof operator or or_eq private \
    protected public register reinterpret_cast requires restrict return short signed sizeof \
    static static_assert static_cast std stderr stdin stdout struct switch template this \
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned \
    using virtual void volatile while xor xor_eq EOF Halide NULL INFINITY NAN";

/// Each also has forms that end in `f` and `l`.
const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cabs carg cbrt ceil cexp cimag clog \
    conj copysign cos cosh cpow creal csqrt drem erf erfc exp exp10 exp2 expm1 fabs fdim finite \
    floor fma fmax fmin fmod frexp gamma hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llrint \
    llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder \
    remquo rint round roundeven scalb scalbn signbit significand sin sincos sinh sqrt tan tanh \
    tgamma trunc y0 y1 yn";

/// The C library's functions that a pipeline could well be named after, and would then replace.
const FUNCTIONS: &str = "abort abs accept access alloca atexit bcmp bcopy bind bsearch bzero \
    calloc clock clone close connect div dup exit fclose fflush ffs fopen fork fprintf fputc \
    fputs fread fwrite getc index isfinite kill labs link listen memchr memcmp memmove mmap open \
    pause pipe poll printf putc putchar puts qsort raise rand random read realloc recv remove \
    rename rewind rindex scanf select send signal sleep socket splice sprintf srand stat strcat \
    strchr strcmp strcpy strncmp swab sync system tee time times tolower toupper truncate wait";

fn has(list: &str, name: &str) -> bool {
    list.split(' ').any(|word| word == name)
}

/// A function that the library calls, and the program defines.
pub(super) fn check_import(name: &str) -> Result<()> {
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_word
        || !name.starts_with(|c: char| c.is_ascii_alphabetic())
        || name.len() > MAX_SYMBOL_BYTES
    {
        refuse!(Argument, "{:?} cannot be the name of a C function", name.chars().take(80).collect::<String>();
            "use up to {MAX_SYMBOL_BYTES} ASCII letters, digits and `_`, starting with a letter");
    }
    let lower = name.to_ascii_lowercase();
    let is_ours = lower.starts_with("oxy_") || lower.starts_with("halide_");
    if is_ours || name.ends_with("_t") || has(KEYWORDS, name) {
        return taken(name);
    }
    Ok(())
}

/// A function that the library defines.
pub(super) fn check_function(name: &str) -> Result<()> {
    check_import(name)?;
    let is_maths = has(MATHS, name) || name.strip_suffix(['f', 'l']).is_some_and(|n| has(MATHS, n));
    let is_limit = name.ends_with("_MAX") || name.ends_with("_MIN");
    if is_maths || is_limit || has(FUNCTIONS, name) || support::uses(name) {
        return taken(name);
    }
    Ok(())
}

fn taken(name: &str) -> Result<()> {
    refuse!(Argument, "`{name}` already means something in C, C++ or their libraries";
        "choose another name, such as `my_{}`", name.strip_suffix("_t").unwrap_or(name))
}

/// A word that is like `name`, and like none of `earlier`. No macro or keyword ends in `suffix`.
pub(super) fn parameter(name: &str, suffix: &str, earlier: &[String]) -> String {
    let pieces = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|piece| !piece.is_empty());
    let mut word: String = pieces.flat_map(|piece| piece.chars().chain(['_'])).take(64).collect();
    if !word.starts_with(|c: char| c.is_ascii_alphabetic()) {
        word.insert_str(0, "arg_");
    }
    let numbered = (2..).map(|n| format!("{word}{suffix}{n}"));
    let mut choices = [format!("{word}{suffix}")].into_iter().chain(numbered);
    choices.find(|choice| !earlier.contains(choice)).unwrap_or_default()
}

/// A string literal. A NUL, which would end it, is spelled out.
pub(super) fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        0 => r"\1340".to_owned(),
        b'\n' => r"\n".to_owned(),
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

/// The type of a scalar argument. Half floats travel as their bits.
pub(super) fn c_type(ty: Type) -> String {
    match ty {
        Type::Bool => "bool".to_owned(),
        Type::F32 => "float".to_owned(),
        Type::F64 => "double".to_owned(),
        Type::Handle => "const void *".to_owned(),
        _ => format!("{}int{}_t", if ty.is_int() { "" } else { "u" }, ty.bits()),
    }
}

/// The `code` of a `halide_type_t`.
pub(super) fn type_code(ty: Type) -> u32 {
    match ty {
        Type::BF16 => 4,
        Type::Handle => 3,
        _ if ty.is_float() => 2,
        _ => u32::from(!ty.is_int()),
    }
}
