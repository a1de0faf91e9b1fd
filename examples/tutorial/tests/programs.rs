//! The tutorial's programs, on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use inphase::{Server, ServerConfig};
use inphase_quic::{QuicServer, TokenKey};

const PATIENCE: Duration = Duration::from_secs(60);

/// A child process, which is killed when this is dropped.
struct Program {
    child: Child,
    frames: Receiver<String>,
}

impl Program {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (screen, (sender, frames)) = (BufReader::new(child.stderr.take().unwrap()), mpsc::channel());
        thread::spawn(move || {
            let drawn = screen.split(b'\r').map_while(Result::ok).filter(|frame| !frame.is_empty());
            drawn.map(|frame| String::from_utf8(frame).unwrap()).try_for_each(|frame| sender.send(frame))
        });
        Self { child, frames }
    }

    fn address(&mut self) -> String {
        BufReader::new(self.child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }

    fn wait_for(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let (deadline, mut frame) = (Instant::now() + PATIENCE, String::new());
        while Instant::now() < deadline
            && let Ok(next) = self.frames.recv_timeout(PATIENCE)
        {
            frame = next;
            if is_wanted(&frame) {
                return frame;
            }
        }
        panic!("its last frame was {frame:?}");
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn client(address: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_client"));
    command.arg(address).env_remove("TOKEN");
    command
}

#[test]
fn each_box_sees_the_other_move() {
    // `inphase serve` is such a server.
    let core = Server::adopting_schema(ServerConfig::default()).unwrap();
    let mut server = QuicServer::bind("127.0.0.1:0", core).unwrap();
    let address = server.address().to_string();
    let watcher = thread::spawn(move || {
        let boxes = [(); 2].map(|()| Program::start(Command::new(env!("CARGO_BIN_EXE_boxes")).arg(&address)));
        for program in &boxes {
            // Two boxes that start together are drawn apart only while they move.
            program
                .wait_for(|frame| frame.contains('#') && frame.find('o').is_some_and(|column| column > 23));
        }
    });
    while !watcher.is_finished() {
        server.run_for(Duration::from_millis(50)).unwrap();
    }
    watcher.join().unwrap();
}

#[test]
fn a_client_takes_the_coin_and_it_moves() {
    let mut server = Program::start(&mut Command::new(env!("CARGO_BIN_EXE_server")));
    let player = Program::start(&mut client(&server.address()));
    player.wait_for(|frame| frame.find('$') == Some(15) && frame.contains("coins: 1"));
}

#[test]
fn the_public_server_wants_a_token_and_keeps_a_crashed_players_runner_and_its_own_identity() {
    let folder = tempfile::tempdir().unwrap();
    let token =
        TokenKey::create_file(folder.path().join("token.key")).unwrap().issue("ann", PATIENCE * 5).unwrap();
    let serve =
        || Program::start(Command::new(env!("CARGO_BIN_EXE_public")).arg("127.0.0.1:0").current_dir(&folder));
    let mut server = serve();
    let address = server.address();
    Program::start(&mut client(&address)).wait_for(|frame| frame.contains("needs an admission token"));

    let ann = || Program::start(client(&address).env("TOKEN", &token));
    ann().wait_for(|frame| frame.contains("coins: 1"));
    let first_frame = ann().wait_for(|frame| frame.contains('#'));
    assert!(!first_frame.contains("coins: 0") && !first_frame[..41].contains('o'), "{first_frame}");

    drop(server);
    assert_eq!(serve().address().split('@').next(), address.split('@').next());
}
