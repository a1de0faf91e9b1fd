//! Walk, shoot, drive and fly with inphase, on a link as bad as you like.

mod connection;
mod ghosts;
mod host;
mod keys;
mod playback;
mod player;
mod scene;
mod ui;
mod world;

use std::path::PathBuf;

use bevy::prelude::*;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy_egui::{EguiGlobalSettings, EguiPlugin, EguiPrimaryContextPass};
use clap::Parser;
use inphase_bevy::{InphasePlugin, ModelPlugin, ReplicateComponents};
use inphase_bevy_overlay::OverlayPlugin;
use inphase_movement::{Aircraft, Car};
use inphase_quic::ServerAddress;

use crate::connection::Conditions;
use crate::host::Host;
use crate::scene::Graphics;
use crate::world::Person;
use crate::world::rocket::Rocket;
use crate::world::vitals::{HEALTH, NAME};

/// Walk, shoot, drive and fly with inphase, on a link as bad as you like. By default it hosts its own server and bots.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Join the playground that printed this address
    #[arg(long, value_name = "FINGERPRINT@HOST:PORT", group = "mode")]
    join: Option<ServerAddress>,
    /// Host for anyone who can reach this address, such as 0.0.0.0:4433
    #[arg(long, value_name = "HOST:PORT", group = "mode")]
    listen: Option<String>,
    /// Play a recording instead
    #[arg(long, value_name = "FILE", group = "mode")]
    play: Option<PathBuf>,
    /// Record what this player receives and sees
    #[arg(long, value_name = "FILE", conflicts_with = "play")]
    record: Option<PathBuf>,
    /// What others see over your head, up to 16 characters
    #[arg(long, conflicts_with = "play")]
    name: Option<String>,
    #[command(flatten)]
    conditions: Conditions,
    #[command(flatten)]
    graphics: Graphics,
}

fn main() -> AppExit {
    match build(Arguments::parse()) {
        Ok(mut app) => app.run(),
        Err(error) => {
            eprintln!("error: {error}");
            AppExit::error()
        }
    }
}

fn build(arguments: Arguments) -> Result<App> {
    let window = Window { title: world::GAME.to_owned(), ..default() };
    let bevy = DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() });
    let mut app = App::new();
    app.set_error_handler(bevy::ecs::error::error)
        .insert_resource(arguments.graphics)
        // Pipelining would put a frame between each key and its effect, which is easily mistaken for lag.
        .add_plugins(bevy.disable::<PipelinedRenderingPlugin>())
        .add_plugins((EguiPlugin::default(), InphasePlugin::default(), scene::plugin))
        .add_plugins((ModelPlugin::<Person>::default(), ModelPlugin::<Aircraft>::default()))
        .add_plugins((ModelPlugin::<Car>::default(), ModelPlugin::<Rocket>::default()))
        .insert_resource(EguiGlobalSettings { enable_absorb_bevy_input_system: true, ..default() })
        .add_systems(EguiPrimaryContextPass, (ui::set_style.run_if(run_once), ui::draw_tags));
    match &arguments.play {
        Some(file) => playback::open(&mut app, file)?,
        None => go_live(&mut app, arguments)?,
    }
    Ok(app)
}

fn go_live(app: &mut App, arguments: Arguments) -> Result {
    let server = match arguments.join {
        Some(server) => server,
        None => {
            let host = Host::start(arguments.listen.as_deref())?;
            let server = host.address.clone();
            println!("Others can join with --join {server}");
            app.insert_resource(host);
            server
        }
    };
    app.replicate(NAME);
    app.replicate(HEALTH);
    let client = world::client(arguments.name.as_deref().unwrap_or_default())?;
    connection::join(app, client, &server, arguments.conditions, arguments.record.as_deref())?;
    ghosts::join(app, &server)?;
    app.add_plugins((scene::bay, player::plugin, ui::plugin, OverlayPlugin::default()));
    Ok(())
}
