//! Runs Godot on a copy of a project, and does what a scenario asks of the Rust side.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use inphase::{Server, ServerConfig};
use inphase_lab::Link;
use inphase_quic::{LinkProxy, TokenKey};
use tempfile::TempDir;

use crate::rust_peers::{RustPeers, schema};

/// Ten times what the longest run takes.
const TIME_LIMIT: Duration = Duration::from_secs(400);

const DEMO_CLASSES: &str = r#"list=[{"class": &"Player", "base": &"CharacterBody3D", "path": "res://player.gd",
"language": &"GDScript", "icon": "", "is_abstract": false, "is_tool": false}]"#;

pub struct Project(TempDir);

/// Ends with its test, even one that fails.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Project {
    pub fn tests() -> Self {
        let project = Self(TempDir::new().unwrap());
        copy(&source("tests/project"), &project.path(""));
        let library = format!("{DLL_PREFIX}inphase_godot{DLL_SUFFIX}");
        let built = std::env::current_exe().unwrap().with_file_name(&library);
        copy(&built, &project.path("addons/inphase").join(library));
        copy(&source("inphase.gdextension"), &project.path("addons/inphase/inphase.gdextension"));
        // The editor would write this when it first opened the project.
        project.write(".godot/extension_list.cfg", "res://addons/inphase/inphase.gdextension\n");
        project
    }

    /// The demo, with the scenarios beside it.
    pub fn demo() -> Self {
        let project = Self::tests();
        copy(&source("demo"), &project.path(""));
        // The editor would write this too. By it, scripts know each other's class names.
        project.write(".godot/global_script_class_cache.cfg", DEMO_CLASSES);
        project
    }

    pub fn with_jolt(self) -> Self {
        self.write("override.cfg", "[physics]\n3d/physics_engine=\"Jolt Physics\"\n");
        self
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join("project").join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    pub fn play(&self, script: &str, scenario: &str) {
        let lines = self.run(&["--script", "res://run.gd", "--", script, scenario]);
        assert!(lines.iter().any(|line| line == "@finished"), "the scenario did not finish");
    }

    /// Returns what Godot printed. Each error or warning that it logs must have been expected.
    pub fn run(&self, arguments: &[&str]) -> Vec<String> {
        let (home, log) = (self.0.path(), self.0.path().join("errors.log"));
        let mut command = Command::new(std::env::var_os("GODOT").unwrap_or("godot".into()));
        command.arg("--headless").arg("--path").arg(self.path("")).args(arguments);
        // Godot keeps `user://` and its editor's settings in these.
        command.envs(
            ["HOME", "APPDATA", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"]
                .map(|name| (name, home)),
        );
        command.env("GODOT_SILENCE_ROOT_WARNING", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
        let mut godot = Process(command.spawn().expect("set GODOT to the path of a Godot 4"));

        let (output, (sender, receiver)) = (godot.0.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let (deadline, mut services, mut lines) =
            (Instant::now() + TIME_LIMIT, Services::default(), Vec::new());
        while let Ok(line) = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            println!("{line}");
            if let Some(answer) = services.answer(&line) {
                writeln!(godot.0.stdin.as_mut().unwrap(), "{answer}").unwrap();
            }
            lines.push(line);
        }
        let log = fs::read_to_string(log).unwrap();
        assert!(Instant::now() < deadline, "Godot is still running:\n{log}");
        check_log(&log, &lines);
        let status = godot.0.wait().unwrap();
        assert!(status.success(), "{status}:\n{log}");
        lines
    }
}

#[derive(Default)]
struct Services {
    proxies: Vec<LinkProxy>,
    peers: RustPeers,
}

impl Services {
    fn answer(&mut self, line: &str) -> Option<String> {
        Some(match line.split(' ').collect::<Vec<_>>()[..] {
            ["@link", rtt_ms, jitter_ms, loss_percent, address] => {
                let [rtt_ms, jitter_ms, loss_percent] =
                    [rtt_ms, jitter_ms, loss_percent].map(|text| text.parse().unwrap());
                let link =
                    Link::from_rtt_ms(rtt_ms).with_jitter_ms(jitter_ms).with_loss_percent(loss_percent);
                let seed = self.proxies.len() as u64;
                self.proxies.push(LinkProxy::start(&address.parse().unwrap(), link, seed).unwrap());
                self.proxies.last()?.address().to_string()
            }
            ["@rust_server"] => {
                self.peers.start_server(Server::new(schema(), ServerConfig::default()).unwrap())
            }
            ["@stock_server"] => {
                self.peers.start_server(Server::adopting_schema(ServerConfig::default()).unwrap())
            }
            ["@token", secret] => TokenKey::new(secret).unwrap().issue("ann", TIME_LIMIT).unwrap(),
            ["@rust_client", address] => {
                self.peers.start_client(address);
                "started".to_owned()
            }
            _ => return None,
        })
    }
}

fn check_log(log: &str, lines: &[String]) {
    let mut logged: Vec<_> =
        log.lines().filter(|line| line.contains("ERROR:") || line.contains("WARNING:")).collect();
    for expected in lines.iter().filter_map(|line| line.strip_prefix("@expect ")) {
        let found = logged.iter().position(|line| line.contains(expected));
        logged.remove(found.unwrap_or_else(|| panic!("{expected:?} was not logged:\n{log}")));
    }
    assert_eq!(logged.first(), None, "\n{}", log.lines().take(100).collect::<Vec<_>>().join("\n"));
}

/// Leaves out what an editor or `install.sh` has put in a project.
fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::copy(from, to).unwrap();
        return;
    }
    for name in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().file_name()) {
        if name != ".godot" && name != "addons" {
            copy(&from.join(&name), &to.join(&name));
        }
    }
}
