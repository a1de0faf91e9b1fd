//! The files that commands write. Each is opened before the work starts, and replaces only an earlier output of its
//! own format, so a slip of the keyboard costs no key, input or recording.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

/// Enough of a file to recognise it: the longest header, and many rows.
const START_BYTES: u64 = 16 << 10;
const MOTION_HEADER: &str = "t_s,x_m,y_m,z_m,qx,qy,qz,qw,vx_mps,vy_mps,vz_mps,wx_radps,wy_radps,wz_radps";
const PROPERTIES_HEADER: &str = "t_s,entity,kind,property,key,change,value\n";

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Report,
    Motion,
    Link,
    Properties,
    Shown,
}

impl Format {
    fn name(self) -> &'static str {
        match self {
            Self::Report => "a report",
            Self::Motion => "an exported motion",
            Self::Link => "an exported link",
            Self::Properties => "an export of properties",
            Self::Shown => "the output of `lab replay`",
        }
    }

    fn begins(self, start: &str) -> bool {
        match self {
            Self::Report => {
                start.starts_with("<!doctype html>") && start.contains("<title>inphase report</title>")
            }
            Self::Motion => is_export(start, MOTION_HEADER),
            Self::Link => is_export(start, "t_s,up_ms,down_ms"),
            Self::Properties => start.starts_with(PROPERTIES_HEADER) && is_export(start, "t_s"),
            Self::Shown => start.starts_with("t_s,shown_t_s,x_m,y_m,z_m,qx,qy,qz,qw"),
        }
    }
}

/// Users' own measurements have the same columns. An export's numbers all have a fraction, and no padding zeros.
fn is_export(start: &str, header: &str) -> bool {
    let is_shortest = |cell: &str| {
        cell.is_empty()
            || cell.contains('e')
            || cell.ends_with(".0")
            || (cell.contains('.') && !cell.ends_with('0'))
    };
    let Some((whole_lines, _)) = start.rsplit_once('\n') else { return false };
    let mut cells =
        whole_lines.lines().skip(1).flat_map(|row| row.split(',').take(header.split(',').count()));
    start.starts_with(header) && !start.contains('\r') && cells.all(is_shortest)
}

/// A file that may be written. If it is dropped instead, the file is as it was before.
pub struct OutputFile {
    path: PathBuf,
    file: File,
    is_regular: bool,
    remove_on_drop: bool,
}

impl OutputFile {
    pub fn open(path: &Path, format: Format) -> anyhow::Result<Self> {
        let cannot_write = || format!("cannot write {}", path.display());
        let is_new = path.symlink_metadata().is_err();
        // A pipe or a device holds nothing to lose.
        let is_regular = path.metadata().map_or(true, |found| found.is_file());
        let opened = OpenOptions::new().read(is_regular).write(true).create(true).truncate(false).open(path);
        let file = opened.with_context(cannot_write)?;
        if is_regular {
            // A file system that has no locks can still be written to.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                bail!("{} is being written by another command, so it was left alone", path.display());
            }
            let mut start = Vec::new();
            (&file).take(START_BYTES).read_to_end(&mut start).with_context(cannot_write)?;
            ensure!(
                start.is_empty() || format.begins(&String::from_utf8_lossy(&start)),
                "{} exists and is not {}, so it was left alone: give another name, or remove it first",
                path.display(),
                format.name()
            );
        }
        Ok(Self { path: path.into(), file, is_regular, remove_on_drop: is_new })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(mut self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
        let replace = |mut file: &File| {
            if self.is_regular {
                file.set_len(0)?;
                file.rewind()?;
            }
            let mut out = BufWriter::new(file);
            contents(&mut out)?;
            out.flush()
        };
        replace(&self.file).with_context(|| format!("cannot write {}", self.path.display()))?;
        self.remove_on_drop = false;
        Ok(())
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.remove_on_drop {
            drop(std::fs::remove_file(&self.path));
        }
    }
}

/// A flag, and the file that it names if it was given.
pub type Flag<'a> = (&'static str, Option<&'a Path>);

/// Refuses an output that one of the `others` names too, by whatever path.
pub fn ensure_distinct<'a>(
    output: Flag<'_>,
    others: impl IntoIterator<Item = Flag<'a>>,
) -> anyhow::Result<()> {
    let (name, Some(path)) = output else { return Ok(()) };
    // A file that is yet to be written has no canonical path.
    let resolve = |file: &Path| file.canonicalize().or_else(|_| std::path::absolute(file)).ok();
    for (other, file) in others {
        let is_same = file.is_some_and(|file| resolve(file) == resolve(path));
        ensure!(!is_same, "{name} and {other} both name {}", path.display());
    }
    Ok(())
}
