//! Image filters written with oxyhalide.
