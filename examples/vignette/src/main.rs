//! Prints a darkened picture as a PGM file: `vignette 0.8 > out.pgm`.

use oxyhalide_runtime::Buffer;

mod kernels {
    oxyhalide_runtime::include_kernels!("kernels");
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let strength = std::env::args().nth(1).map_or(Ok(0.8), |text| text.parse())?;
    let squares =
        Buffer::from_fn([64, 48], |[x, y]| if (x / 8 + y / 8) % 2 == 0 { 250 } else { 150 })?;

    let mut darkened = Buffer::new([64, 48])?;
    kernels::vignette(&squares, strength, &mut darkened)?;

    let samples: Vec<_> = darkened.to_vec().iter().map(u8::to_string).collect();
    println!("P2 64 48 255\n{}", samples.join("\n"));
    Ok(())
}
