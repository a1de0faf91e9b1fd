//! Screens a block of headers for the one thing that the library's decoder overflows on: an integer of over 64 bits.
//!
//! The layouts are those of RFC 9204, section 4.5. Only lines that need no dynamic table get through, as in the decoder.

/// After its prefix. That is 28 bits, where no header has an index or a length past 16.
const MAX_INTEGER_BYTES: u32 = 4;

pub(super) fn has_short_integers(mut block: &[u8]) -> bool {
    skip_lines(&mut block).is_some()
}

fn skip_lines(block: &mut &[u8]) -> Option<()> {
    take_integer(block, 8)?;
    take_integer(block, 7)?;
    while let Some(first) = block.first() {
        match first.leading_zeros() {
            // An index alone has no value.
            0 => {
                take_integer(block, 6)?;
                continue;
            }
            1 => _ = take_integer(block, 4)?,
            2 => skip_string(block, 3)?,
            _ => return None,
        }
        skip_string(block, 7)?;
    }
    Some(())
}

fn skip_string(block: &mut &[u8], prefix_bits: u32) -> Option<()> {
    let length = take_integer(block, prefix_bits)?;
    block.split_off(..length).map(drop)
}

fn take_integer(block: &mut &[u8], prefix_bits: u32) -> Option<usize> {
    let full_prefix = (1 << prefix_bits) - 1;
    let mut value = usize::from(*block.split_off_first()?) & full_prefix;
    if value < full_prefix {
        return Some(value);
    }
    for place in 0..MAX_INTEGER_BYTES {
        let byte = *block.split_off_first()?;
        value += usize::from(byte & 0x7f) << (7 * place);
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use wtransport_proto::frame::Frame;
    use wtransport_proto::headers::Headers;

    use super::*;

    proptest! {
        #[test]
        fn real_headers_get_through(fields in vec(("[a-z-]{1,20}|origin|:path", "[ -~]{0,300}"), 0..8)) {
            prop_assert!(has_short_integers(fields.into_iter().collect::<Headers>().generate_frame().payload()));
        }

        #[test]
        fn an_overlong_integer_never_reaches_the_decoder(before in vec(any::<u8>(), 0..4), line: u8) {
            let block = [&[0, 0], &before[..], &[line | 0x3f], &[0x80; 20], &[1]].concat();
            let decodes_calmly = || std::panic::catch_unwind(|| Headers::with_frame(&Frame::new_headers((&block).into()))).is_ok();
            prop_assert!(!has_short_integers(&block) || decodes_calmly());
        }
    }
}
