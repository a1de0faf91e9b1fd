//! Numbers with a decimal point or a decimal comma.
//!
//! `1,250` may be 1.25 or 1250. It is read as 1.25, and the file is refused at its end unless another number has
//! shown that the comma is its decimal mark.

/// A finite number, and the mark in it if it has one.
pub(super) fn parse(cell: &str) -> Option<(f64, Option<Mark>)> {
    let (number, mark) = match cell.find(['.', ',']).map(|at| cell.split_at(at)) {
        None => (cell.parse().ok()?, None),
        Some((whole, rest)) => {
            let is_comma = rest.starts_with(',');
            let number = if is_comma { cell.replace(',', ".").parse() } else { cell.parse() };
            let whole = whole.trim_start_matches(['+', '-']);
            let could_group = (1..=3).contains(&whole.len())
                && !whole.starts_with('0')
                && rest.len() == 4
                && rest[1..].bytes().all(|byte| byte.is_ascii_digit());
            let mark = match (is_comma, could_group) {
                (false, false) => Mark::Point,
                (false, true) => Mark::PointOrGroup,
                (true, false) => Mark::Comma,
                (true, true) => Mark::CommaOrGroup,
            };
            (number.ok()?, Some(mark))
        }
    };
    f64::is_finite(number).then_some((number, mark))
}

#[derive(Clone, Copy)]
pub(super) enum Mark {
    Point,
    Comma,
    /// It stands where a thousands separator would.
    PointOrGroup,
    CommaOrGroup,
}

/// A cell that has a mark. They sort as they come in the file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MarkedCell {
    pub line: u64,
    pub column: usize,
    pub quoted: String,
}

/// The first cell of a column with each [`Mark`].
#[derive(Clone, Default)]
pub(super) struct Marks([Option<MarkedCell>; 4]);

impl Marks {
    pub fn note(&mut self, mark: Mark, cell: impl FnOnce() -> MarkedCell) {
        self.0[mark as usize].get_or_insert_with(cell);
    }

    /// A cell of these columns that may have been misread, and why.
    pub fn doubt<'a>(columns: &[&'a Self], separator: u8) -> Option<(&'a MarkedCell, String)> {
        let first = |mark: Mark| columns.iter().filter_map(|marks| marks.0[mark as usize].as_ref()).min();
        let (point, comma) = (first(Mark::Point), first(Mark::Comma));
        let (unsure_point, unsure_comma) = (first(Mark::PointOrGroup), first(Mark::CommaOrGroup));
        let mixed = |cell: &'a MarkedCell, other: &MarkedCell| {
            let problem = format!(
                "{} has another mark than {} on line {}: use one decimal mark, and no thousands separator",
                cell.quoted, other.quoted, other.line
            );
            Some((cell, problem))
        };
        let ambiguous = |cell: &'a MarkedCell| {
            let problem = format!(
                "{} may have a decimal mark or a thousands separator: write it like 1250 or 1.2500",
                cell.quoted
            );
            Some((cell, problem))
        };
        match (point, comma) {
            (Some(point), _) => mixed(comma.into_iter().chain(unsure_comma).min()?, point),
            (None, Some(comma)) => mixed(unsure_point?, comma),
            // Files with semicolons come from places where a point groups thousands.
            (None, None) => ambiguous(unsure_comma.or(unsure_point.filter(|_| separator == b';'))?),
        }
    }
}
