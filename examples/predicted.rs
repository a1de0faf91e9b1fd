//! A predicted player among interpolated others. `cargo run --example predicted` serves and prints an
//! address; `cargo run --example predicted -- ADDRESS` plays, in as many other terminals as you like.

use inphase::model::{Model, Step};
use inphase::{Client, ClientConfig, Kind, Motion, Schema, Server, ServerConfig, Vec3};
use inphase_quic::{QuicClient, QuicServer};

struct Walker;

impl Model for Walker {
    type Input = [i8; 2];
    type State = Vec3;
    type Aux = ();
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, motion: &Motion) -> Vec3 {
        motion.position
    }

    fn step(&self, position: &mut Vec3, &[x, z]: &[i8; 2], step: &mut Step<Self>) {
        *position += Vec3::new(x.into(), 0.0, z.into()).clamp_length_max(5.0) * step.seconds();
    }

    fn motion(&self, position: &Vec3) -> Motion {
        Motion::at(*position)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let kind = Kind::new("player").with_model(Walker);
    let schema = Schema::new("walkers").with_kind(kind);
    let Some(address) = std::env::args().nth(1) else {
        let mut server = QuicServer::bind("127.0.0.1:0", Server::new(schema, ServerConfig::default())?)?;
        println!("{}", server.address());
        loop {
            server.update()?;
            server.wait_for_tick(60.0)?;
        }
    };

    let mut client = QuicClient::connect(&address.parse()?, Client::new(schema, ClientConfig::default())?)?;
    let me = client.spawn_predicted("player", Motion::at(Vec3::ZERO), &[])?;
    for frame in 0.. {
        let stick = [[5, 0], [0, 5], [-5, 0], [0, -5]][frame / 120 % 4];
        client.set_input::<Walker>(me, stick)?;
        client.update()?;
        for entity in client.entities().filter(|_| frame % 30 == 0) {
            let view = if entity.id() == me { "predicted" } else { "interpolated" };
            println!("{} is {view} at {:.2?}", entity.id(), entity.shown().position.to_array());
        }
        client.wait_for_frame(60.0)?;
    }
    Ok(())
}
