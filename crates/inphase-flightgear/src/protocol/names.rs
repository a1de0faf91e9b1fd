//! The two fixed-size texts of a position message. Their bytes come from strangers, in no stated encoding.

use std::fmt::{self, Write};
use std::str::FromStr;

use bytes::Buf;

use crate::Error;

macro_rules! padded_text {
    ($(#[$doc:meta])* $name:ident, $what:literal, $field_bytes:literal) => {
        $(#[$doc])*
        ///
        /// It prints as one word of ASCII, with `%XX` for any other byte.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name([u8; $field_bytes]);

        impl $name {
            pub(crate) const FIELD_BYTES: usize = $field_bytes;

            /// The text, without its padding.
            pub fn as_bytes(&self) -> &[u8] {
                until_nul(&self.0)
            }

            /// Keeps what fits, as FlightGear does.
            pub(crate) fn truncated(text: &[u8]) -> Self {
                let mut field = [0; $field_bytes];
                field[..$field_bytes - 1].iter_mut().zip(until_nul(text)).for_each(|(to, from)| *to = *from);
                Self(field)
            }

            /// `bytes` must hold the whole field.
            pub(crate) fn read(bytes: &mut &[u8]) -> Self {
                let text = Self::truncated(&bytes[..Self::FIELD_BYTES]);
                bytes.advance(Self::FIELD_BYTES);
                text
            }

            pub(crate) fn write(&self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.0);
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                let parsed = Self::truncated(text.as_bytes());
                let whole = parsed.as_bytes() == text.as_bytes();
                whole.then_some(parsed).ok_or(Error::TooLong { what: $what, max_bytes: $field_bytes - 1 })
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write_word(self.as_bytes(), formatter)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(formatter, "{self}")
            }
        }
    };
}

padded_text!(
    /// Up to 7 bytes, which are an aircraft's only identity.
    Callsign, "a callsign", 8
);
padded_text!(
    /// The file that an aircraft is drawn from, such as `Aircraft/ufo/Models/ufo.xml`, in up to 95 bytes.
    ModelPath, "a model path", 96
);

impl Callsign {
    /// By fgms's convention, a callsign that starts with `obs` sees others and is not seen.
    pub fn is_observer(&self) -> bool {
        self.as_bytes().starts_with(b"obs")
    }
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|byte| *byte == 0).next().unwrap_or_default()
}

/// The status page gives `#` and `@` a meaning, so they are escaped too.
fn write_word(bytes: &[u8], formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    bytes.iter().try_for_each(|&byte| match byte.is_ascii_graphic() && !b"%#@".contains(&byte) {
        true => formatter.write_char(byte.into()),
        false => write!(formatter, "%{byte:02X}"),
    })
}
