//! Cuts a recording into frames, and encodes them.

use crate::Error;
use crate::canvas::{Canvas, Ink, PALETTE};
use crate::layout::lay_out;
use crate::record::Recording;
use gif::{DisposalMethod, Encoder, Frame, Repeat};

const MAX_FRAMES: u32 = 200;
/// These three are in hundredths of a second.
const DURATION: u32 = 1200;
const FRAME_TIMES: [u32; 2] = [6, 40];
const FINAL_PAUSE: u16 = 150;

pub(crate) fn encode(recording: Recording) -> Result<Vec<u8>, Error> {
    let Recording { subjects, mut steps, .. } = recording;
    if subjects.iter().all(|subject| subject.accesses == 0) {
        return Err(Error::Empty);
    }
    steps.sort_by_key(|step| step.time);
    let threads = steps.iter().fold(1, |count, step| count.max(step.thread + 1));
    let (mut canvas, mut panels) = lay_out(&subjects, threads);

    // What is freed after the last store has a time of its own, and the final picture follows.
    let length = steps.last().map_or(0, |step| step.time).max(1);
    let pace = length.div_ceil(MAX_FRAMES - 1);
    let count = length.div_ceil(pace) + 1;
    let delay = (DURATION / count).clamp(FRAME_TIMES[0], FRAME_TIMES[1]) as u16;

    let palette: Vec<u8> =
        PALETTE.iter().flat_map(|rgb| rgb.to_be_bytes().into_iter().skip(1)).collect();
    let mut before = vec![Ink::UNCHANGED.0; canvas.pixels.len()];
    let mut steps = steps.iter().peekable();
    let mut film = || {
        let mut encoder =
            Encoder::new(Vec::new(), canvas.width as u16, canvas.height as u16, &palette)?;
        encoder.set_repeat(Repeat::Infinite)?;
        for frame in 1..=count {
            while let Some(step) = steps.next_if(|step| step.time < frame * pace) {
                panels[step.subject as usize].iter_mut().for_each(|panel| panel.apply(step));
            }
            panels.iter_mut().flatten().for_each(|panel| panel.draw(&mut canvas));
            let delay = if frame == count { FINAL_PAUSE } else { delay };
            encoder.write_frame(&Frame { delay, ..changes(&before, &canvas) })?;
            before.copy_from_slice(&canvas.pixels);
        }
        encoder.into_inner()
    };
    Ok(film().expect("the picture is small, and is written to memory"))
}

/// The rows that differ, in which the pixels that do not are transparent.
fn changes(before: &[u8], canvas: &Canvas) -> Frame<'static> {
    let rows = || before.chunks(canvas.width).zip(canvas.pixels.chunks(canvas.width));
    let top = rows().position(|(old, new)| old != new).unwrap_or(0);
    let bottom = rows().rposition(|(old, new)| old != new).unwrap_or(0);
    let span = top * canvas.width..(bottom + 1) * canvas.width;
    let pairs = before[span.clone()].iter().zip(&canvas.pixels[span]);
    Frame {
        top: top as u16,
        width: canvas.width as u16,
        height: (bottom + 1 - top) as u16,
        dispose: DisposalMethod::Keep,
        transparent: Some(Ink::UNCHANGED.0),
        buffer: pairs.map(|(old, &new)| if *old == new { Ink::UNCHANGED.0 } else { new }).collect(),
        ..Frame::default()
    }
}
