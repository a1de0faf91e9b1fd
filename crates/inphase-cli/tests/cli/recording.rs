//! `--record`, `--report`, `inphase inspect` and `inphase export`.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::serve::{Served, inphase, stdout_of};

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
        listing.contains("--entity 1#0  \"vehicle\"") && listing.contains("--peer \"viewer\""),
        "{listing}"
    );
    stdout_of(folder, "export first.mcap --from-s 3 --entity 1#0 --peer pilot --out motion.csv");
    let wrote = json(folder, "export first.mcap --from-s 3 --client 2 --out link.csv");
    assert_eq!(wrote, json!({ "file": "link.csv" }));
    let contents = json(folder, "export first.mcap");
    assert_eq!(contents["entities"], json!([{ "id": "1#0", "kind": "vehicle" }]));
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
        ("inspect run.mcap --out run.mcap", "run.mcap exists and is not a report"),
        ("inspect run.mcap --from-s 99", "there is nothing from 99 s"),
        ("inspect run.mcap --peer nobody", "it has \"server\", \"pilot\", \"viewer\""),
        ("export run.mcap --entity 7#7 --out new.csv", "it has 1#0 (\"vehicle\")"),
        ("export run.mcap --entity plane", "such as 1#0"),
        ("export run.mcap --entity 1#0 --client 1", "cannot be used with"),
        ("export run.mcap --properties --client 1", "cannot be used with"),
        ("export run.mcap --properties --entity 7#7", "it has 1#0 (\"vehicle\")"),
        ("export run.mcap --out new.csv", "--properties"),
        ("export run.mcap --entity 1#0 --json", "--json needs --out"),
        ("lab replay --out run.mcap", "run.mcap exists and is not the output"),
        ("lab replay --motion turn.csv --out ./turn.csv", "--out and --motion both name"),
        ("lab replay --link outage.csv --out outage.csv", "--out and --link both name"),
        ("lab replay --record new.mcap --out ./new.mcap", "--out and --record both name"),
        ("lab tow --record new.mcap --report ./new.mcap", "--report and --record both name"),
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
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[test]
fn every_output_is_checked_at_the_start_and_replaces_only_its_own_kind() {
    let folder = folder_with_inputs();
    let folder = folder.path();
    stdout_of(folder, "token --token-key token.key --new-key");
    drop(Served::start(folder, "--identity id.pem"));
    std::fs::write(folder.join("index.html"), "<!doctype html>\n<title>Mine</title>").unwrap();
    stdout_of(folder, "lab replay --motion turn.csv --record run.mcap");
    let rerunnable = [
        ("inspect run.mcap --out", "page.html"),
        ("export run.mcap --entity 1#0 --out", "motion.csv"),
        ("export run.mcap --client 2 --out", "link.csv"),
        ("export run.mcap --properties --out", "properties.csv"),
        ("lab replay --motion turn.csv --out", "shown.csv"),
    ];
    for (command, file) in rerunnable {
        let write = || {
            stdout_of(folder, &format!("{command} {file}"));
            std::fs::read(folder.join(file)).unwrap()
        };
        let first = write();
        std::fs::write(folder.join(file), [&first[..], b"0.0\n"].concat()).unwrap();
        assert!(write() == first, "{command}");
    }
    let measured = std::fs::read_to_string(folder.join("motion.csv")).unwrap().replace(".0,", ".000,");
    std::fs::write(folder.join("measured.csv"), measured).unwrap();

    let contents = || -> BTreeMap<_, _> {
        let files = folder.read_dir().unwrap().map(|entry| entry.unwrap());
        files
            .map(|file| (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap()))
            .collect()
    };
    let before = contents();
    // These would run for hours, or for ever, if the check came at the end.
    let sessions = [
        "serve --listen 127.0.0.1:0",
        "demo --seconds 3",
        "lab replay --motion turn.csv",
        "lab formation --motion turn.csv",
        "lab handover --handovers 100000",
        "lab predict --seconds 86400",
        "lab tow",
    ];
    let recording = sessions.iter().flat_map(|command| {
        [(format!("{command} --report"), "page.html"), (format!("{command} --record"), "run.mcap")]
    });
    for (command, own) in recording.chain(rerunnable.map(|(command, file)| (command.into(), file))) {
        for file in before.keys().map(String::as_str).chain([".", "absent/file"]).filter(|file| *file != own)
        {
            let output = inphase(folder, &format!("{command} {file}")).output().unwrap();
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(
                !output.status.success() && output.stdout.is_empty() && message.contains(file),
                "{command} {file}: {message}"
            );
        }
    }
    assert!(contents() == before);
}

#[test]
fn a_signals_name_reaches_neither_a_terminal_nor_a_spreadsheet_as_a_command() {
    let folder = folder_with_inputs();
    let text = std::fs::read_to_string(folder.path().join("turn.csv")).unwrap();
    let text =
        text.replace(",1\n", ",1,2,3,up\n").replace("qw\n", "qw,a;=3+3;b,c\u{1b}[2j\u{9b},note\u{7}\n");
    std::fs::write(folder.path().join("turn.csv"), text).unwrap();
    let replay = inphase(folder.path(), "lab replay --motion turn.csv --record run.mcap").output().unwrap();
    assert!(String::from_utf8(replay.stderr).unwrap().contains("column note\\u{7}: \"up\" is not a"));
    let export = stdout_of(folder.path(), "export run.mcap --entity 1#0");
    assert!(export.lines().next().unwrap().ends_with("wz_radps,a_=3+3_b,c_[2j_"));
}

#[test]
fn properties_are_listed_and_exported_for_one_entity_or_all() {
    let (folder, stored) = (TempDir::new().unwrap(), "../inphase-record/tests/properties.mcap");
    let folder = folder.path();
    std::fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join(stored), folder.join("run.mcap")).unwrap();
    assert!(stdout_of(folder, "export run.mcap").contains("--properties  [\"ammo\", \"feed\", \"health\","));
    let contents = json(folder, "export run.mcap");
    assert_eq!(contents["properties"], json!(["ammo", "feed", "health", "name", "waypoint"]));

    let all = stdout_of(folder, "export run.mcap --properties");
    assert!(
        all.contains(",soldier,health,,changed,999\n") && all.contains(",feed,0,added,'round 0'\n"),
        "{all}"
    );
    let board = contents["entities"][1]["id"].as_str().unwrap();
    let one = stdout_of(folder, &format!("export run.mcap --properties --entity {board}"));
    assert!(one.lines().skip(1).eq(all.lines().filter(|row| row.contains(",scoreboard,"))));
}
