//! A list of packets as one input. They are separated, not counted, so that an inserted byte spoils only its own.

const SEPARATOR: &[u8] = b"\xf7|\xf7";
/// Bounds the time that an input takes.
const MAX_FRAMES: u32 = 150;

pub struct Packet<'a> {
    pub frame: u32,
    pub is_message: bool,
    /// The receiver first stands still for some seconds.
    pub after_freeze: bool,
    pub bytes: &'a [u8],
}

/// Each packet starts with a byte: bit 0 for a reliable message, bits 1 to 3 for the frames since the last packet,
/// and all of the rest for a freeze.
pub fn read(mut input: &[u8]) -> impl Iterator<Item = Packet<'_>> {
    let mut frame = 0;
    std::iter::from_fn(move || {
        let (&head, rest) = input.split_first()?;
        let end = rest.windows(SEPARATOR.len()).position(|window| window == SEPARATOR).unwrap_or(rest.len());
        input = rest.get(end + SEPARATOR.len()..).unwrap_or_default();
        frame += u32::from(head >> 1 & 7);
        let packet =
            Packet { frame, is_message: head & 1 == 1, after_freeze: head >= 0xf0, bytes: &rest[..end] };
        (frame < MAX_FRAMES).then_some(packet)
    })
}

#[derive(Default)]
pub struct Writer {
    pub script: Vec<u8>,
    frame: u32,
}

impl Writer {
    pub fn add(&mut self, frame: u32, is_message: bool, bytes: &[u8]) {
        let frames = (frame - std::mem::replace(&mut self.frame, frame)).min(7) as u8;
        self.script.extend([&[frames << 1 | u8::from(is_message)], bytes, SEPARATOR].concat());
    }
}
