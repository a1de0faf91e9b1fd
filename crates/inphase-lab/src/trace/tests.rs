//! Files as people save them, and files that are wrong.

use inphase::{Motion, Quat, Vec3};
use proptest::prelude::*;
use tempfile::NamedTempFile;

use super::*;

const CLEAN: &str = "t_s,x_m,y_m,z_m,qx,qy,qz,qw,rpm\n0,1.5,2,3,0,0,0,1,900\n0.5,2.5,2,3,0,0,0,1,950\n";

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

#[test]
fn a_motion_reads_the_same_however_it_was_saved() {
    let clean = MotionTrace::read(file(CLEAN)).unwrap();
    assert_eq!(clean.rows()[1].motion, Motion::at([2.5, 2.0, 3.0]));
    assert_eq!((clean.signal_names(), &clean.rows()[1].signals[..]), (&["rpm".to_owned()][..], &[950.0][..]));
    let variants = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t").to_uppercase(),
        CLEAN.replace(',', " , ").replace('\n', ",\n\n,,\n"),
        format!("Flight 7; t_s is in seconds\n\n{CLEAN}"),
        "note,rpm,qw,qz,qy,qx,z_m,y_m,x_m,t_s\nup,900,1,0,0,0,3,2,1.5,0\n,950,1,0,0,0,3,2,2.5,0.5".into(),
    ];
    for variant in variants {
        assert_eq!(MotionTrace::read(file(&variant)).unwrap(), clean, "{variant}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(MotionTrace::read(file(utf16)).unwrap(), clean);
}

#[test]
fn a_fault_is_named_by_file_line_and_column() {
    let cases = [
        (CLEAN.replace("0.5,", "-1,"), "line 3, column t_s: time must rise"),
        (CLEAN.replace("2.5", "NaN"), "line 3, column x_m: \"NaN\" is not a finite number"),
        (CLEAN.replace("2.5", "NaN").replace('\n', "\r\n\r\n"), "line 5, column x_m"),
        (CLEAN.replace("2.5", ""), "line 3, column x_m: the cell is empty"),
        (CLEAN.replace("2.5", "\"2,500\""), "line 3, column x_m"),
        (CLEAN.replace("950", "fast"), "line 3, column rpm"),
        (CLEAN.replace(",1,950", ""), "line 3, column qw: the row ends"),
        (CLEAN.replace("950", "950,1"), "line 3, column 10: the row has more cells"),
        (CLEAN.replace(",1,900", ",0,900"), "line 2, column qw: qx, qy, qz and qw are not a unit"),
        (CLEAN.replace("y_m", "why"), "line 1, column y_m: the header lacks"),
        (CLEAN.replace("rpm", "vx_mps"), "line 1, column vy_mps: the header lacks"),
        (CLEAN.replace("rpm", "X_M"), "line 1, column x_m: the header names this column twice"),
        (CLEAN.replace("2.5", "NaN").replace('\n', "\r"), "line 3, column x_m"),
        (CLEAN.replace("900", "\"9\n00\"").replace("2.5", "NaN"), "line 4, column x_m"),
        (CLEAN.replace("900", "\"900"), "a quote on line 2 is never closed"),
        (CLEAN.replace("900", &",".repeat(2 << 20)), "a row is longer than 1 MiB"),
        (CLEAN.lines().next().unwrap().into(), "no rows below the header"),
        (String::new(), "no header row"),
    ];
    for (text, expected) in cases {
        let file = file(text);
        let message = MotionTrace::read(&file).unwrap_err().to_string();
        assert!(
            message.starts_with(file.path().to_str().unwrap()) && message.contains(expected),
            "{message}"
        );
    }
}

#[test]
fn a_link_holds_each_row_loses_on_an_empty_cell_and_loops() {
    for start in ["", "170000000"] {
        let text = format!("t_s,up_ms,down_ms\n{start}0,10,20\n{start}1,,30\n{start}2,5,5\n");
        let link = LinkTrace::read(file(text)).unwrap();
        assert_eq!(
            [0.0, 0.99, 1.0, 2.5].map(|t_s| link.up_ms(t_s)),
            [Some(10.0), Some(10.0), None, Some(10.0)]
        );
        assert_eq!(link.down_ms(-0.5), Some(30.0));
    }
    assert_eq!(LinkTrace::read(file("t_s,up_ms,down_ms\n0,7,8")).unwrap().down_ms(3.0), Some(8.0));
    assert!(LinkTrace::read(file("t_s,up_ms,down_ms\n0,-1,8")).is_err());
    let blank = LinkTrace::read(file("t_s,up_ms,down_ms\n0,7,\n1,8,")).unwrap_err().to_string();
    assert!(blank.contains("down_ms") && blank.contains("whole column is empty"), "{blank}");
}

#[test]
fn a_mark_that_may_group_thousands_needs_another_number_to_settle_it() {
    let up_ms = |rows: &str, separator: &str| {
        let text = format!("t_s up_ms down_ms\n{rows}\n9000 1 1").replace(' ', separator);
        LinkTrace::read(file(text)).map(|link| link.up_ms(0.0)).map_err(|error| error.to_string())
    };
    for (rows, separator) in
        [("0 \"1,250\" \"0,5\"", ","), ("0,000 1,250 7", ";"), ("0 1.250 7", ","), ("0 1.250 7.5", ";")]
    {
        assert_eq!(up_ms(rows, separator), Ok(Some(1.25)), "{rows}");
    }
    for (rows, separator, problem) in [
        (
            "0 \"1,250\" 7",
            ",",
            "line 2, column up_ms: \"1,250\" may have a decimal mark or a thousands separator",
        ),
        ("0 1,250 7", "\t", "\"1,250\" may have"),
        ("0 1.250 7", ";", "\"1.250\" may have"),
        ("999 1 1\n\"1,000\" 1 1", ",", "line 3, column t_s: \"1,000\" may have"),
        ("0 1.250 7,5", ";", "column up_ms: \"1.250\" has another mark than \"7,5\""),
        ("0 \"1,250\" 7\n0.5 1 1", ",", "\"1,250\" has another mark than \"0.5\" on line 3"),
    ] {
        let message = up_ms(rows, separator).unwrap_err();
        assert!(message.contains(problem), "{message}");
    }
}

#[test]
fn every_further_column_is_a_signal_or_is_named_in_a_warning() {
    let cells = [",TRUE,,up,7", "2,false,,,8", ",,,\"1,5\",9", ",Yes,,,9", "3.5"];
    let rows: String =
        (0..).zip(cells).map(|(t_s, cells)| format!("{t_s},0,0,0,0,0,0,1,{cells}\n")).collect();
    let motion =
        MotionTrace::read(file(format!("t_s,x_m,y_m,z_m,qx,qy,qz,qw,flaps,gear,spare,note,,\n{rows}")))
            .unwrap();
    assert_eq!(motion.signal_names(), ["flaps", "gear"]);
    let values: Vec<_> = motion.rows().iter().map(|row| &row.signals[..]).collect();
    assert_eq!(values, [[2.0, 1.0], [2.0, 0.0], [2.0, 0.0], [2.0, 1.0], [3.5, 1.0]]);
    let expected =
        ["column spare: every cell is empty", "line 2, column note: \"up\"", "column 13: it has no name"];
    assert_eq!(motion.warnings().len(), expected.len());
    for (warning, expected) in motion.warnings().iter().zip(expected) {
        assert!(warning.contains(expected) && warning.ends_with("left out"), "{warning}");
    }
}

#[test]
fn the_built_in_flight_moves_and_turns_at_its_stated_rates() {
    for pair in MotionTrace::built_in_flight(30.0).rows().windows(2) {
        let (from, to) = (pair[0].motion, pair[1].motion);
        let velocity = from.velocity.unwrap().lerp(to.velocity.unwrap(), 0.5);
        let spin = from.spin.unwrap().lerp(to.spin.unwrap(), 0.5);
        assert!(((to.position - from.position) * 60.0).distance(velocity) < 1e-3);
        assert!((from.rotation.turn_to(to.rotation) * 60.0).distance(spin) < 1e-3);
    }
}

#[test]
fn shown_frames_are_written_in_full_and_names_stay_text() {
    let frame = ShownFrame::new(1_700_000_000.000_001, 2.0, Vec3::X, Quat::IDENTITY);
    let frames = vec![ShownFrame { signals: vec![0.5, 0.25, 1.0], ..frame }];
    let out = file("");
    ShownTrace { signal_names: ["=1+1", "shown_t_s", "a;=3+3\tb\u{1b}"].map(String::from).into(), frames }
        .write(&out)
        .unwrap();
    assert_eq!(
        std::fs::read_to_string(out).unwrap(),
        "t_s,shown_t_s,x_m,y_m,z_m,qx,qy,qz,qw,signal_=1+1,signal_shown_t_s,a_=3+3_b_\n\
         1700000000.000001,2.0,1.0,0.0,0.0,0.0,0.0,0.0,1.0,0.5,0.25,1.0\n"
    );
}

proptest! {
    #[test]
    fn a_damaged_file_is_read_or_refused(at in 0..CLEAN.len(), damage in "[\",;\r\n a-z0-9.é-]{0,6}") {
        let text = format!("{}{damage}{}", &CLEAN[..at], &CLEAN[at + 1..]);
        if let Ok(motion) = MotionTrace::read(file(text)) {
            prop_assert!(motion.start_s() < motion.end_s());
        }
    }
}
