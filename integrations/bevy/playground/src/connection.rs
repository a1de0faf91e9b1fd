//! The player's connection, through a link that the panel can make worse.

use std::path::Path;

use bevy::prelude::*;
use inphase::{Client, View};
use inphase_bevy::{Networked, Session, ViewAs};
use inphase_lab::Link;
use inphase_quic::{LinkProxy, QuicClient, ServerAddress};
use inphase_record::Recorder;

use crate::ui::Notice;
use crate::world::{self, ROCKET};

pub const MAX_RTT_MS: f64 = 1000.0;
pub const MAX_JITTER_MS: f64 = 100.0;
pub const MAX_LOSS_PERCENT: f64 = 50.0;

/// What is added to the real link.
#[derive(clap::Args, Resource, Clone, Copy, PartialEq)]
pub struct Conditions {
    /// The round trip to add
    #[arg(long, default_value_t = 100.0, value_parser = up_to(MAX_RTT_MS))]
    pub rtt_ms: f64,
    /// Each packet is up to this much earlier or later
    #[arg(long, default_value_t = 10.0, value_parser = up_to(MAX_JITTER_MS))]
    pub jitter_ms: f64,
    /// The share of packets to lose, each way
    #[arg(long, default_value_t = 1.0, value_parser = up_to(MAX_LOSS_PERCENT))]
    pub loss_percent: f64,
}

fn up_to(max: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let value = text.parse().ok().filter(|value| (0.0..=max).contains(value));
        value.ok_or(format!("expected a number from 0 to {max}"))
    }
}

impl Conditions {
    fn link(self) -> Link {
        Link::from_rtt_ms(self.rtt_ms).with_jitter_ms(self.jitter_ms).with_loss_percent(self.loss_percent)
    }
}

/// The view of every entity. With `Auto`, each has its kind's own.
#[derive(Resource, Clone, Copy, Default, PartialEq)]
pub struct ChosenView(pub View);

/// Present when the server is on this machine, which is as far as a proxy reaches.
#[derive(Resource)]
pub struct Proxy(LinkProxy);

/// Kept to learn whether the recording has failed.
#[derive(Resource)]
struct Tape(Recorder);

pub fn join(
    app: &mut App,
    mut client: Client,
    server: &ServerAddress,
    conditions: Conditions,
    record: Option<&Path>,
) -> Result {
    if let Some(file) = record {
        let recorder = Recorder::create(file)?;
        recorder.record_client(&mut client, "player");
        app.insert_resource(Tape(recorder)).add_systems(Update, report_failed_recording);
    }
    client.set_world(world::level());
    let proxy = LinkProxy::start(server, conditions.link(), fastrand::u64(..));
    let proxy = proxy.inspect_err(|error| warn!("the link is left as it is: {error}")).ok();
    let client = QuicClient::connect(proxy.as_ref().map_or(server, LinkProxy::address), client)?;
    if let Some(proxy) = proxy {
        app.insert_resource(Proxy(proxy));
    }
    app.insert_resource(Session::from(client))
        .insert_resource(conditions)
        .init_resource::<ChosenView>()
        .add_systems(Update, (impair.run_if(resource_changed::<Conditions>), choose_views));
    Ok(())
}

fn report_failed_recording(tape: Res<Tape>, mut notice: ResMut<Notice>, mut is_reported: Local<bool>) {
    if let Some(error) = tape.0.error().filter(|_| !*is_reported) {
        notice.say(format!("The recording has stopped: {error}"));
        *is_reported = true;
    }
}

fn impair(proxy: If<Res<Proxy>>, conditions: Res<Conditions>) -> Result {
    let Proxy(proxy) = &**proxy;
    Ok(proxy.set_link(conditions.link())?)
}

fn choose_views(mut commands: Commands, view: Res<ChosenView>, entities: Query<(Entity, Ref<Networked>)>) {
    // A rocket is shown in step with whoever fired it.
    let chosen = entities.iter().filter(|(_, networked)| networked.kind() != ROCKET);
    for (entity, _) in chosen.filter(|(_, networked)| view.is_changed() || networked.is_added()) {
        match view.0 {
            View::Auto => commands.entity(entity).remove::<ViewAs>(),
            view => commands.entity(entity).insert(ViewAs(view)),
        };
    }
}
