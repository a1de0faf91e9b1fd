//! Shots and projectiles of an extended model: their entities, cues and hits.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use inphase::model::{Extended, ExtendedCue, Extension, Model, Step};
use inphase::{HitShape, Kind, Motion, Schema, Vec3};
use inphase_bevy::*;

use crate::hosting::host;
use crate::party::{FRAME_S, Inspect, Party, Walker, listen, server};

const SHELL_MPS: f64 = 30.0;
const DAMAGE: f64 = 7.0;

/// Launches one shell along z.
pub struct Mortar;
type Gunner = Extended<Mortar>;

impl Extension for Mortar {
    type Base = Walker;
    type Input = bool;
    /// Whether it has fired.
    type State = bool;
    type Cue = ();

    fn step(&self, _: &mut f64, has_fired: &mut bool, &trigger: &bool, step: &mut Step<'_, Gunner>) {
        if trigger && !*has_fired {
            *has_fired = true;
            step.launch("shell", Motion::at(Vec3::ZERO));
            step.raise_added(());
        }
    }
}

/// Raises a cue in the step that ends its life.
pub struct Shell;

impl Model for Shell {
    type Input = ();
    /// How far along z it is, and whether it has burst.
    type State = (f64, bool);
    type Aux = ();
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, motion: &Motion) -> (f64, bool) {
        (motion.position.z, false)
    }

    fn step(&self, (z, has_burst): &mut (f64, bool), (): &(), step: &mut Step<'_, Self>) {
        let way_m = SHELL_MPS * step.seconds();
        let Some(impact) = step.cast_ray(Vec3::ZERO, Vec3::Z * way_m) else {
            *z += way_m;
            return;
        };
        *has_burst = true;
        step.hit(&impact, DAMAGE, Vec3::ZERO);
        step.raise(());
    }

    fn motion(&self, (z, _): &(f64, bool)) -> Motion {
        Motion::at(Vec3::Z * *z).with_velocity(Vec3::Z * SHELL_MPS)
    }

    fn is_finished(&self, &(_, has_burst): &(f64, bool)) -> bool {
        has_burst
    }
}

pub fn with_weapons(schema: Schema) -> Schema {
    schema
        .with_kind(Kind::new("gunner").with_model(Extended::new(Walker, Mortar)))
        .with_kind(Kind::new("shell").with_model(Shell).projectile())
        .with_kind(Kind::new("butt").with_hit_shape(HitShape::ball(Vec3::ZERO, 0.5)))
}

pub fn arm(app: &mut App) {
    app.add_plugins((ModelPlugin::<Gunner>::default(), ModelPlugin::<Shell>::default()))
        .add_plugins((listen::<Hit>, listen::<ModelCue<Gunner>>, listen::<ModelCue<Shell>>))
        .init_resource::<Flight>()
        .add_systems(Update, watch_shells);
}

/// The shell in each frame that had one: its entity, its launcher's, and how far it had gone.
#[derive(Resource, Default)]
struct Flight(Vec<(Entity, Option<Entity>, f32)>);

fn watch_shells(
    shells: Query<(Entity, &Networked, &Transform)>,
    entities: Res<NetworkedEntities>,
    mut flight: ResMut<Flight>,
) {
    for (shell, networked, transform) in shells.iter().filter(|(_, each, _)| each.kind() == "shell") {
        let launcher = networked.launcher().and_then(|id| entities.get(id));
        flight.0.push((shell, launcher, transform.translation.z));
    }
}

fn find(app: &mut App, kind: &str) -> Option<Entity> {
    app.networked().into_iter().find(|&entity| app.world().get::<Networked>(entity).unwrap().kind() == kind)
}

/// The app at `shooter` among the party's has just been told to fire at a butt that is `range_m` away.
fn fire(mut party: Party, shooter: usize, range_m: f32) -> Party {
    party.server.world_mut().spawn((Replicate::by_server("butt"), Transform::from_xyz(0.0, 0.0, range_m)));
    let gunner = party.apps()[shooter].world_mut().spawn(Replicate::predicted("gunner")).id();
    party.run_s(2.0);
    party.apps()[shooter].world_mut().entity_mut(gunner).insert(ModelInput::<Gunner>((0.0, true)));
    party
}

fn statuses(app: &App) -> Vec<CueStatus> {
    app.heard::<ModelCue<Shell>>().iter().map(|cue| cue.status).collect()
}

#[test]
fn a_projectile_is_one_entity_that_leaves_its_launcher_on_every_peer() {
    for (server, shooter) in [(server(), 1), (host(), 1), (host(), 0)] {
        let mut party = fire(Party::around(server), shooter, 30.0);
        party.run_s(2.0 * FRAME_S);
        assert!(find(party.apps()[shooter], "shell").is_some(), "the shooter sees it at once");
        party.run_s(3.0);
        for app in party.apps() {
            let (gunner, flight) = (find(app, "gunner"), app.world().resource::<Flight>().0.clone());
            assert!(flight.iter().all(|&(shell, launcher, _)| shell == flight[0].0 && launcher == gunner));
            assert!(flight.is_sorted_by_key(|&(.., z)| z), "it never goes back: {flight:?}");
            assert!(flight[0].2 < 2.0 && flight[flight.len() - 1].2 > 27.0, "{flight:?}");
            assert!(find(app, "shell").is_none() && app.heard::<Refused>().is_empty());
            let cues: Vec<_> = app.heard::<ModelCue<Gunner>>().iter().map(|cue| cue.cue).collect();
            assert_eq!(cues.first(), Some(&ExtendedCue::Added(())));
            assert!(app.heard::<ModelCue<Walker>>().is_empty(), "that cue's one byte is also a walker's cue");
        }
    }
}

#[test]
fn a_projectiles_last_cue_comes_on_every_peer_even_if_it_bursts_at_the_muzzle() {
    for range_m in [30.0, 0.6] {
        let mut party = fire(Party::around(server()), 1, range_m);
        party.run_s(3.0);
        assert_eq!(statuses(&party.clients[0]), [CueStatus::Play, CueStatus::Confirmed], "{range_m}");
        assert_eq!([&party.server, &party.clients[1]].map(statuses), [[CueStatus::Play]; 2], "{range_m}");
        for app in party.apps() {
            let gunner = find(app, "gunner").and_then(|gunner| app.world().get::<Networked>(gunner));
            assert_ne!(app.heard::<ModelCue<Shell>>()[0].id, gunner.unwrap().id());
        }
    }
}

#[test]
fn only_the_server_hears_of_a_hit_and_knows_who_fired() {
    for (server, shooter) in [(server(), 1), (host(), 0)] {
        let mut party = fire(Party::around(server), shooter, 30.0);
        party.run_s(3.0);
        let (butt, gunner) = (find(&mut party.server, "butt"), find(&mut party.server, "gunner"));
        let [hit] = party.server.heard::<Hit>() else { panic!("{:?}", party.server.heard::<Hit>()) };
        assert_eq!((Some(hit.target), hit.by, hit.report.damage), (butt, gunner, DAMAGE));
        assert!(party.clients.iter().all(|client| client.heard::<Hit>().is_empty()));
    }
}

#[test]
fn a_projectile_that_the_server_never_launches_goes() {
    let mut party = fire(Party::around(server()), 1, 300.0);
    let gunner = find(&mut party.server, "gunner").unwrap();
    let id = party.server.world().get::<Networked>(gunner).unwrap().id();
    party.server.session().server_mut().unwrap().edit::<Gunner>(id, |state, ()| state.1 = true).unwrap();
    party.run_s(2.0 * FRAME_S);
    assert!(find(&mut party.clients[0], "shell").is_some());
    party.run_s(2.0);
    assert!(party.apps().into_iter().all(|app| find(app, "shell").is_none()));
}
