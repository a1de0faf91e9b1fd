//! Memory is counted for the whole process, so this test has one to itself.

use std::alloc::System;
use std::io::{BufWriter, Write};

use cap::Cap;
use inphase_lab::LinkTrace;

#[global_allocator]
static MEMORY: Cap<System> = Cap::new(System, usize::MAX);

#[test]
fn a_link_file_is_read_in_little_more_memory_than_its_rows_need() {
    const ROWS: usize = 1 << 18;
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut out = BufWriter::new(&file);
    writeln!(out, "t_s,up_ms,down_ms").unwrap();
    (0..ROWS).for_each(|row| writeln!(out, "{row},{}.5,40.25", row % 100).unwrap());
    out.flush().unwrap();

    MEMORY.set_limit(MEMORY.allocated() + 24 * ROWS + (4 << 20)).unwrap();
    assert_eq!(LinkTrace::read(&file).unwrap().up_ms(200_042.0), Some(42.5));
}
