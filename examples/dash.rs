//! A top-down game with a predicted dash and lag-compensated shots. Two bots circle and shoot at each other
//! as they see each other: in the lab over two links, and then over QUIC on loopback.

use inphase::model::{Model, ModelEvent, Step};
use inphase::{
    Client, ClientConfig, EntityId, Kind, Motion, RewindLimits, Schema, Server, ServerConfig, ServerEvent,
    Shown, Vec3,
};
use inphase_lab::{Frames, Lab, Link, PeerId};
use inphase_quic::{QuicClient, QuicServer};
use serde::{Deserialize, Serialize};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const DASH_TICKS: u8 = 9;
const COOLDOWN_TICKS: u8 = 60;
const RADIUS_M: f64 = 0.4;

struct Dasher;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Keys {
    stick: [i8; 2],
    dash: bool,
}

/// The cooldown is state, so a replay rewinds it and the server enforces it.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Player {
    position: Vec3,
    velocity: Vec3,
    cooldown: u8,
}

#[derive(Clone, Serialize, Deserialize)]
struct Dashed;

impl Model for Dasher {
    type Input = Keys;
    type State = Player;
    type Aux = ();
    type Cue = Dashed;
    type Debug = ();
    type World = ();

    fn start(&self, motion: &Motion) -> Player {
        Player { position: motion.position, ..Player::default() }
    }

    fn step(&self, player: &mut Player, keys: &Keys, step: &mut Step<Self>) {
        let heading = Vec3::new(keys.stick[0].into(), keys.stick[1].into(), 0.0).normalize_or_zero();
        player.cooldown = player.cooldown.saturating_sub(1);
        if keys.dash && player.cooldown == 0 {
            (player.velocity, player.cooldown) = (heading * 20.0, COOLDOWN_TICKS);
            step.raise(Dashed);
        } else if player.cooldown <= COOLDOWN_TICKS - DASH_TICKS {
            player.velocity = heading * 5.0;
        }
        player.position += player.velocity * step.seconds();
    }

    fn motion(&self, player: &Player) -> Motion {
        Motion::at(player.position).with_velocity(player.velocity)
    }

    // These two make a tap act exactly once, at any frame rate and through loss.
    fn merge_inputs(&self, earlier: &Keys, later: &Keys) -> Keys {
        Keys { dash: earlier.dash || later.dash, ..*later }
    }

    fn held_input(&self, keys: &Keys) -> Keys {
        Keys { dash: false, ..*keys }
    }
}

#[derive(Serialize, Deserialize)]
struct Shot {
    muzzle: Vec3,
    aim: Vec3,
    target: EntityId,
    seen: Shown,
}

impl Shot {
    fn hits(&self, centre: Vec3) -> bool {
        let (aim, to_centre) = (self.aim.normalize_or_zero(), centre - self.muzzle);
        aim.dot(to_centre) > 0.0 && aim.cross(to_centre).length() < RADIUS_M
    }
}

struct Bot {
    me: EntityId,
    frame: u32,
}

impl Bot {
    fn join(client: &mut Client, x_m: f64) -> Result<Self> {
        Ok(Self { me: client.spawn_predicted("player", Motion::at([x_m, 0.0, 0.0]), &[])?, frame: 0 })
    }

    fn play(&mut self, client: &mut Client) -> Result {
        self.frame += 1;
        let stick = [[1, 0], [0, 1], [-1, 0], [0, -1]][self.frame as usize / 60 % 4];
        // It taps six times a second, and the cooldown lets one through.
        client.set_input::<Dasher>(self.me, Keys { stick, dash: self.frame.is_multiple_of(10) })?;

        let target = client.entities().find(|entity| entity.id() != self.me);
        if let (Some(me), Some(target), 0) = (client.entity(self.me), target, self.frame % 13) {
            let (muzzle, seen) = (me.shown().position, target.shown());
            let shot = Shot { muzzle, aim: seen.position - muzzle, target: target.id(), seen };
            client.send_message(&postcard::to_stdvec(&shot)?)?;
        }
        Ok(())
    }
}

#[derive(Debug, Default)]
struct Score {
    dashes: u32,
    corrections: u64,
    shots: u32,
    too_old: u32,
    hits: u32,
    hits_without_rewind: u32,
}

fn referee(server: &mut Server, score: &mut Score) {
    while let Some(event) = server.poll_event() {
        match event {
            ServerEvent::Model(ModelEvent::Cue(_)) => score.dashes += 1,
            ServerEvent::Message { bytes, .. } => {
                // A real game also limits the rate of fire, and rewinds the shooter to check the muzzle.
                let Ok(shot) = postcard::from_bytes::<Shot>(&bytes) else { continue };
                let Some(target) = server.entity(shot.target) else { continue };
                score.shots += 1;
                score.hits_without_rewind += u32::from(shot.hits(target.estimate(server.now()).position));
                match server.rewind(shot.target, &shot.seen, &RewindLimits::default()) {
                    Ok(rewound) => score.hits += u32::from(shot.hits(rewound.body.position)),
                    Err(_) => score.too_old += 1,
                }
            }
            _ => {}
        }
    }
}

fn schema() -> Schema {
    Schema::new("dash").with_kind(Kind::new("player").with_model(Dasher))
}

fn in_the_lab(link: Link) -> Result<Score> {
    let mut lab = Lab::new(schema(), 1)?;
    // Without frames, the server would never reach the closure below.
    lab.set_frames(PeerId::SERVER, Frames::PerSecond(60.0));
    let peers = [lab.connect(link.clone())?, lab.connect(link)?];
    lab.run_until_joined()?;
    let mut bots = [Bot::join(lab.client_mut(peers[0]), 0.0)?, Bot::join(lab.client_mut(peers[1]), 20.0)?];

    let mut score = Score::default();
    lab.run_for(60.0, |lab, peer| match peers.iter().position(|&client| client == peer) {
        Some(index) => bots[index].play(lab.client_mut(peer)).expect("the bot controls its player"),
        None => referee(lab.server_mut(), &mut score),
    });
    score.corrections = peers.iter().map(|&peer| lab.client(peer).prediction_stats().corrections).sum();
    Ok(score)
}

fn over_quic() -> Result<Score> {
    let mut server = QuicServer::bind("127.0.0.1:0", Server::new(schema(), ServerConfig::default())?)?;
    let address = server.address();
    let play = |x_m| -> Result<u64> {
        let mut client = QuicClient::connect(&address, Client::new(schema(), ClientConfig::default())?)?;
        let mut bot = Bot::join(&mut client, x_m)?;
        for _ in 0..600 {
            client.update()?;
            bot.play(&mut client)?;
            client.wait_for_frame(60.0)?;
        }
        Ok(client.prediction_stats().corrections)
    };

    // `connect` blocks until the server answers, so the players need threads of their own.
    std::thread::scope(|scope| {
        let players = [0.0, 20.0].map(|x_m| scope.spawn(move || play(x_m).expect("loopback is up")));
        let mut score = Score::default();
        while !players.iter().all(|player| player.is_finished()) {
            server.update()?;
            referee(&mut server, &mut score);
            server.wait_for_tick(60.0)?;
        }
        score.corrections =
            players.into_iter().map(|player| player.join().expect("the player finished")).sum();
        Ok(score)
    })
}

fn main() -> Result {
    let link = Link::from_rtt_ms(150.0);
    println!("60 s at 150 ms: {:?}", in_the_lab(link.clone())?);
    println!("With jitter and loss: {:?}", in_the_lab(link.with_jitter_ms(20.0).with_loss_percent(5.0))?);
    println!("10 s over QUIC on loopback: {:?}", over_quic()?);
    Ok(())
}

#[test]
fn every_dash_is_predicted_and_every_shot_hits_what_was_seen() {
    let score = in_the_lab(Link::from_rtt_ms(150.0)).unwrap();
    assert_eq!((score.dashes, score.corrections, score.hits), (120, 0, score.shots));
    assert!(score.shots > 500 && score.hits_without_rewind < score.shots * 2 / 3, "{score:?}");
}
