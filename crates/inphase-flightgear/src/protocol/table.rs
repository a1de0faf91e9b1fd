//! The type of each property id. Types do not travel, so both ends must hold this table.

pub(super) const CHAT: u16 = 10002;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Int,
    /// The second encoding sends it in 16 bits.
    ShortInt,
    Float,
    /// The second encoding sends it in 16 bits, multiplied by this.
    ScaledFloat(f32),
    Text,
}

pub(super) fn type_of(id: u16) -> Option<Type> {
    Some(match id {
        10 | 120 | 1006 | 1201 | 1300 | 1500 | 1502..=1505 => Type::ShortInt,
        10500..=10579 | 11990 | 12200..=12229 | 13000 | 13002 => Type::ShortInt,
        904 | 930 | 932 | 1100 | 1501 | 10300..=10319 | 11000 | 11040 | 11080 | 13001 => Type::Int,
        900..=903 | 906..=909 | 931 | 933..=935 | 10200..=10239 => Type::Float,
        // Control surfaces; then each of five wheels; then each of ten engines, and two rotors.
        100..=107 | 109..=112 => Type::ScaledFloat(32767.0),
        200..=241 if id % 10 < 2 => Type::ScaledFloat(32767.0),
        300..=392 if id % 10 < 3 => Type::ScaledFloat(10.0),
        800 | 801 => Type::ScaledFloat(10.0),
        810..=813 | 820..=823 | 830 | 831 | 1005 => Type::ScaledFloat(1000.0),
        1001..=1004 | 13003 => Type::ScaledFloat(10000.0),
        108 | 905 | 1101 | 1200 | 1400 | 10001 | CHAT | 10100..=10119 | 12000..=12029 => Type::Text,
        _ => return None,
    })
}
