//! A whole small game: two teams fight over a point, on foot, by car and in the air.
//!
//! `cargo run --release --example skirmish` hosts two rounds for scripted players, and shows them. After `--`, `serve`
//! runs a dedicated server and prints its address, and `join ADDRESS NAME` plays on one.

mod game;
mod player;
mod rules;
mod screen;
mod tactics;
#[cfg(test)]
mod tests;
mod weapons;

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use inphase::{Client, DisconnectCause, Server, ServerConfig};
use inphase_movement::Car;
use inphase_quic::{QuicClient, QuicServer, ServerAddress};

use crate::game::Result;
use crate::player::{Player, Role};
use crate::rules::Rules;

const ROUND: Duration = Duration::from_secs(30);
/// Players join the smaller team, so the car's crew are both red.
const SQUAD: [(&str, Role); 5] = [
    ("Pilot", Role::Pilot),
    ("Driver", Role::Crew(Car::DRIVER)),
    ("Scout", Role::Infantry),
    ("Gunner", Role::Crew(Car::GUNNER)),
    ("Medic", Role::Infantry),
];

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => serve(true),
        ["serve"] => serve(false),
        ["join", address, name] => join(&address.parse()?, name, Role::Infantry, true),
        _ => Err("give no arguments, or `serve`, or `join ADDRESS NAME`".into()),
    }
}

fn server() -> Result<Server> {
    let mut config = ServerConfig::default();
    config.reconnect_grace_s = 60.0;
    Ok(Server::new(game::schema(), config)?)
}

fn serve(is_playing: bool) -> Result {
    let mut server = QuicServer::bind("127.0.0.1:0", server()?)?;
    let (mut rules, mut host, start) = (Rules::new(&mut server, ROUND)?, Player::default(), Instant::now());
    let mut squad = SQUAD.into_iter().filter(|_| is_playing);
    println!("{}", server.address());
    if is_playing {
        server.attach_local_player(player::client("Host")?)?;
    }
    for frame in (0..).take_while(|_| !is_playing || start.elapsed() < 2 * ROUND) {
        server.update()?;
        rules.update(&mut server)?;
        if let Some(client) = server.local_player_mut() {
            take_turn(&mut host, client, Some(frame))?;
        }
        if let Some((name, role)) = (frame % 20 == 19).then(|| squad.next()).flatten() {
            let address = server.address();
            std::thread::spawn(move || {
                join(&address, name, role, false).inspect_err(|why| eprintln!("{name}: {why}"))
            });
        }
        server.wait_for_tick(60.0)?;
    }
    Ok(())
}

fn join(address: &ServerAddress, name: &str, role: Role, is_shown: bool) -> Result {
    let (mut client, mut player) = (QuicClient::connect(address, player::client(name)?)?, Player::new(role));
    for frame in 0.. {
        if let Err(why) = client.wait_for_frame(60.0).and_then(|()| client.update()) {
            match client.disconnect_cause() {
                Some(DisconnectCause::ShuttingDown) => break,
                Some(DisconnectCause::TimedOut | DisconnectCause::ConnectionLost) => {
                    client.reconnect(address, player::client(name)?)?;
                }
                _ => return Err(why.into()),
            }
        }
        take_turn(&mut player, &mut client, is_shown.then_some(frame))?;
    }
    Ok(())
}

/// A terminal is redrawn ten times a second, and a file gets a picture every five seconds.
fn take_turn(player: &mut Player, client: &mut Client, shown_frame: Option<u64>) -> Result {
    player.read_events(client)?;
    let (clear, interval) = if std::io::stdout().is_terminal() { ("\x1b[H\x1b[J", 6) } else { ("", 300) };
    if shown_frame.is_some_and(|frame| frame % interval == interval - 1) {
        println!("{clear}{}", screen::draw(client, &player.chat));
    }
    player.play(client)
}
