//! Image filters written with oxyhalide.

#[cfg(feature = "photo")]
pub mod photo;
