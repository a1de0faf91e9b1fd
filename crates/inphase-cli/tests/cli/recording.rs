//! `--record`, `--report`, `inphase inspect` and `inphase export`.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::serve::{inphase, stdout_of};

fn json(folder: &Path, args: &str) -> Value {
    serde_json::from_str(&stdout_of(folder, &format!("{args} --json"))).unwrap()
}

/// A folder with `turn.csv`, 12 s round a circle, and `outage.csv`, a link that loses a second on the way down.
fn folder_with_inputs() -> TempDir {
    let folder = TempDir::new().unwrap();
    let row =
        |t_s: f64| format!("{t_s},{},{},0,0,0,0,1\n", 100.0 * (0.3 * t_s).cos(), 100.0 * (0.3 * t_s).sin());
    let rows: String = (0..=600).map(|index| row(f64::from(index) / 50.0)).collect();
    std::fs::write(folder.path().join("turn.csv"), format!("t_s,x_m,y_m,z_m,qx,qy,qz,qw\n{rows}")).unwrap();
    let link = "t_s,up_ms,down_ms\n0,40,40\n7,40,\n8.5,40,40\n60,40,40\n";
    std::fs::write(folder.path().join("outage.csv"), link).unwrap();
    folder
}

#[test]
fn a_bad_evening_is_recorded_explained_and_replayed() {
    let folder = folder_with_inputs();
    let folder = folder.path();
    let flags = "--view present --viewer-link-offset-s 0";
    stdout_of(folder, &format!("lab replay --motion turn.csv --link outage.csv {flags} --record first.mcap"));
    let first = json(folder, "inspect first.mcap");
    assert!(folder.join("first.html").exists());

    let listing = stdout_of(folder, "export first.mcap");
    assert!(
        listing.contains("--entity 1.0  \"vehicle\"") && listing.contains("--peer \"viewer\""),
        "{listing}"
    );
    stdout_of(folder, "export first.mcap --from-s 3 --entity 1.0 --peer pilot --out motion.csv");
    let wrote = json(folder, "export first.mcap --from-s 3 --client 2 --out link.csv");
    assert_eq!(wrote, json!({ "file": "link.csv" }));
    let contents = json(folder, "export first.mcap");
    assert_eq!(contents["entities"], json!([{ "id": "1.0", "kind": "vehicle" }]));
    assert_eq!(contents["peers"], json!(["server", "pilot", "viewer"]));
    assert_eq!(contents["clients"], json!([1, 2]));
    let moments = first["moments"].as_array().unwrap();
    assert!(moments.iter().any(|moment| moment["t_s"].as_f64() > Some(8.0)), "{first}");
    stdout_of(folder, &format!("lab replay --motion motion.csv --link link.csv {flags} --record again.mcap"));
    for report in [first, json(folder, "inspect again.mcap --out again.html")] {
        let text = report["moments"].to_string();

        assert!(
            text.contains("Packet loss: No state arrived for 1.5 s") && text.contains("server to viewer"),
            "{text}"
        );
    }
}

#[test]
fn every_lab_command_writes_a_report_and_leaves_no_other_file() {
    let folder = folder_with_inputs();
    for command in [
        "replay --motion turn.csv",
        "formation --motion turn.csv",
        "handover --handovers 2",
        "predict --seconds 3",
        "tow",
    ] {
        stdout_of(folder.path(), &format!("lab {command} --report page.html"));
        let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
        let name = command.split(' ').next().unwrap();
        assert!(
            page.contains(&format!("[\"lab {name}\",")) && page.contains("\"is_drawn\":true"),
            "{command}"
        );
        assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    }
}

#[test]
fn a_mistake_is_named_and_costs_no_file() {
    let folder = folder_with_inputs();
    stdout_of(folder.path(), "lab replay --motion turn.csv --record run.mcap");
    let contents = || ["run.mcap", "turn.csv"].map(|name| std::fs::read(folder.path().join(name)).unwrap());
    let before = contents();
    for (args, cause) in [
        ("inspect turn.csv", "turn.csv: this is not a recording"),
        ("inspect absent.mcap", "absent.mcap"),
        ("inspect run.mcap --out run.mcap", "run.mcap is a recording"),
        ("inspect run.mcap --from-s 99", "there is nothing from 99 s"),
        ("inspect run.mcap --peer nobody", "it has \"server\", \"pilot\", \"viewer\""),
        ("export run.mcap --entity 7.7 --out turn.csv", "it has 1.0 (\"vehicle\")"),
        ("export run.mcap --entity plane", "such as 1.0"),
        ("export run.mcap --entity 1.0 --client 1", "cannot be used with"),
        ("export run.mcap --entity 1.0 --json", "--json needs --out"),
        ("lab replay --out run.mcap", "run.mcap is a recording"),
        ("lab replay --motion turn.csv --out ./turn.csv", "--out and --motion both name"),
        ("lab replay --link outage.csv --out outage.csv", "--out and --link both name"),
        ("lab replay --record new.mcap --out ./new.mcap", "--out and --record both name"),
        ("lab predict --link outage.csv --viewer-link-offset-s 5", "has no viewer"),
        ("demo --record-scene player", "--record <FILE>|--report <FILE>"),
        ("demo --record-scene player --record run.mcap --nats unused", "cannot be used with"),
        ("lab replay --motion turn.csv --record turn.csv", "is not a recording"),
        ("lab replay --motion absent.csv --record run.mcap", "absent.csv"),
        ("lab replay --record run.mcap --report absent/page.html", "cannot write absent/page.html"),
    ] {
        let output = inphase(folder.path(), args).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(cause), "{args}: {message}");
    }
    assert!(contents() == before);
}
