//! `inphase inspect`.

use std::fmt::Write;
use std::path::PathBuf;

use inphase_record::{Recording, Report, Selection};
use serde_json::json;

use super::SourceArgs;
use crate::output::{OutputArgs, Progress};
use crate::output_file::{Format, OutputFile};

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// The page to write [default: the recording's name, ending in .html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(Args { source, out, output }: &Args) -> anyhow::Result<()> {
    let page = out.clone().unwrap_or_else(|| source.file.with_extension("html"));
    let file = OutputFile::open(&page, Format::Report)?;
    let (recording, selection) = source.open()?;
    let title = source.file.file_name().unwrap_or_default().to_string_lossy();
    let report = write_report(&recording, &selection, &title, file)?;

    let (mut readable, mut moments) = (String::new(), Vec::new());
    for (t_s, text) in report.moments().map(|moment| (moment.time_s(), moment.to_string())) {
        writeln!(readable, "At {t_s:.2} s, {text}\n")?;
        moments.push(json!({ "t_s": t_s, "text": text }));
    }
    if moments.is_empty() {
        writeln!(readable, "Nothing jumped by as much as a centimetre.\n")?;
    }
    let page = page.display().to_string();
    output.print(&json!({ "page": page, "moments": moments }), format!("{readable}Wrote {page}"))
}

pub(super) fn write_report(
    recording: &Recording,
    selection: &Selection,
    title: &str,
    page: OutputFile,
) -> anyhow::Result<Report> {
    let (progress, mut html) = (Progress::new("Inspecting"), Vec::new());
    let report = Report::of(recording, selection, |done| progress.set(done))?;
    report.write_html(title, &mut html)?;
    page.write(|out| out.write_all(&html)).map(|()| report)
}
