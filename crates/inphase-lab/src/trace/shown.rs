//! What a viewer showed of one entity, frame by frame.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use inphase::{Quat, Vec3};

use crate::Error;

const COLUMNS: [&str; 9] = ["t_s", "shown_t_s", "x_m", "y_m", "z_m", "qx", "qy", "qz", "qw"];

/// The frames in which an entity was visible.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ShownTrace {
    /// The names of each frame's signals.
    pub signal_names: Vec<String>,
    /// In order of time.
    pub frames: Vec<ShownFrame>,
}

/// One frame of a [`ShownTrace`]. Times are on the axis of the motion that is being shown.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ShownFrame {
    /// The frame's true time.
    pub t_s: f64,
    /// The instant that the view means to depict.
    pub shown_t_s: f64,
    /// Where the entity was drawn.
    pub position: Vec3,
    /// The attitude in which it was drawn.
    pub rotation: Quat,
    /// In the order of [`ShownTrace::signal_names`].
    pub signals: Vec<f64>,
}

impl ShownFrame {
    /// A frame with no signals.
    pub fn new(t_s: f64, shown_t_s: f64, position: Vec3, rotation: Quat) -> Self {
        Self { t_s, shown_t_s, position, rotation, signals: Vec::new() }
    }
}

impl ShownTrace {
    /// Writes a CSV file of `t_s, shown_t_s, x_m, y_m, z_m, qx, qy, qz, qw` and then the signals.
    pub fn write(&self, file: impl AsRef<Path>) -> Result<(), Error> {
        let file = file.as_ref();
        let written = File::create(file).and_then(|out| self.write_to(out));
        written.map_err(|cause| Error::Io { file: file.into(), cause })
    }

    /// As [`write`](Self::write), to any stream.
    pub fn write_to(&self, out: impl Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        let mut headings = COLUMNS.map(String::from).to_vec();
        for name in &self.signal_names {
            headings.push(heading(name, &headings));
        }
        writer.write_record(headings)?;
        for frame in &self.frames {
            let times = [frame.t_s, frame.shown_t_s];
            writer.serialize((
                times,
                frame.position.to_array(),
                frame.rotation.to_array(),
                &frame.signals,
            ))?;
        }
        writer.flush()
    }
}

/// A signal's name, changed if a spreadsheet would run it as a formula or a reader would take it for another column.
/// `inphase-record` exports by the same rule.
fn heading(name: &str, taken: &[String]) -> String {
    // A spreadsheet may split cells at any of these, whatever the quotes. A terminal obeys control characters.
    let mut heading = name.trim().replace(|letter: char| letter.is_control() || ";|".contains(letter), "_");
    while heading.is_empty()
        || heading.starts_with(['=', '+', '-', '@'])
        || taken.iter().any(|other| other.eq_ignore_ascii_case(&heading))
    {
        heading.insert_str(0, "signal_");
    }
    heading
}
