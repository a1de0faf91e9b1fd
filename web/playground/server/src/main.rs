//! The playground's server, on loopback. It prints its URL and the island as one line of JSON, and runs until its
//! input ends, so that it never outlives the script that started it.

mod bots;
mod game;
mod island;
mod players;
mod schema;
#[cfg(test)]
mod tests;

use std::io;

use inphase::{Server, ServerConfig};
use inphase_quic::QuicServer;

use self::game::Game;
use self::island::Island;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const TICK_RATE_HZ: f64 = 60.0;

fn main() -> Result {
    let mut server =
        QuicServer::bind("127.0.0.1:0", Server::new(schema::schema(), ServerConfig::default())?)?;
    server.serve_discovery()?;
    server.update()?;
    let island = Island::new();
    let mut game = Game::set_up(&mut server, &island)?;
    println!("{}", serde_json::json!({ "url": server.url(), "island": island }));

    let input = std::thread::spawn(|| io::copy(&mut io::stdin(), &mut io::sink()));
    while !input.is_finished() {
        server.wait_for_tick(TICK_RATE_HZ)?;
        let now = server.update()?;
        game.tick(&mut server, now)?;
    }
    Ok(())
}
