//! Two cars race side by side on rapier, networked in two ways: each owned by its driver, and both predicted
//! with the server as the authority. They keep apart in one race, and lean on each other in the next.

use inphase::model::{Model, Physics, PhysicsStep, Step};
use inphase::{Client, EntityId, Error, Kind, Motion, Quat, Schema, Vec3, View};
use inphase_lab::{Lab, Link, percentile};
use rapier2d::prelude::{ColliderBuilder, PhysicsWorld, Pose, RigidBodyBuilder, Rotation, Vector};
use serde::{Deserialize, Serialize};

const FRAME_S: f64 = 1.0 / 60.0;

/// In rapier's own `f32`s, so that the trip through the engine rounds nothing.
#[derive(Clone, Serialize, Deserialize)]
struct Car {
    position: [f32; 2],
    forward: [f32; 2],
    velocity: [f32; 2],
    spin: f32,
    is_touching: bool,
}

impl Car {
    /// Turns the wheel into velocities. Rapier does the moving and colliding.
    fn drive(&mut self, steer: i8, seconds: f32) {
        let (forward, velocity) = (Vector::from(self.forward), Vector::from(self.velocity));
        let thrust = forward * (30.0 - velocity.dot(forward)) * 0.5;
        let grip = forward.perp() * velocity.dot(forward.perp()) * -8.0;
        self.velocity = (velocity + (thrust + grip) * seconds).into();
        self.spin += (f32::from(steer) / 127.0 - self.spin) * 10.0 * seconds;
    }
}

struct Racer;

impl Model for Racer {
    type Input = i8;
    type State = Car;
    type Aux = ();
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, motion: &Motion) -> Car {
        let flat = |vector: Vec3| [vector.x as f32, vector.y as f32];
        Car {
            position: flat(motion.position),
            forward: flat(motion.rotation * Vec3::X),
            velocity: flat(motion.velocity.unwrap_or_default()),
            spin: motion.spin.unwrap_or_default().z as f32,
            is_touching: false,
        }
    }

    fn step(&self, car: &mut Car, &steer: &i8, step: &mut Step<Self>) {
        car.drive(steer, step.seconds() as f32);
    }

    fn motion(&self, car: &Car) -> Motion {
        let solid = |[x, y]: [f32; 2]| Vec3::new(x.into(), y.into(), 0.0);
        let heading = f64::from(car.forward[1].atan2(car.forward[0]));
        Motion::new(solid(car.position), Quat::from_scaled_axis(Vec3::Z * heading))
            .with_velocity(solid(car.velocity))
            .with_spin(Vec3::Z * f64::from(car.spin))
    }

    /// In contact, every wrong guess at the rival's wheel moves this car a little. That is not worth a replay.
    fn should_reconcile(&self, predicted: &Car, truth: &Car) -> bool {
        let differs =
            |of: fn(&Car) -> [f32; 2], limit| Vector::from(of(predicted)).distance(of(truth).into()) > limit;
        differs(|car| car.position, 0.01)
            || differs(|car| car.velocity, 0.05)
            || differs(|car| car.forward, 0.002)
    }
}

struct Rapier;

impl Physics for Rapier {
    type Model = Racer;
    type Saved = ();

    fn save(&self) {}

    fn restore(&mut self, _: &()) {}

    fn step(&mut self, cars: &mut [(EntityId, Car)], step: &PhysicsStep<Racer>) {
        move_cars(cars, step.seconds());
    }
}

/// Builds its world afresh, so that the result depends on the cars' states alone. A world that is kept also remembers
/// contacts and the order in which bodies came. Those differ from peer to peer, and no correction carries them.
fn move_cars(cars: &mut [(EntityId, Car)], seconds: f64) {
    let mut world = PhysicsWorld { gravity: Vector::ZERO, ..PhysicsWorld::default() };
    world.integration_parameters.dt = seconds as f32;
    let add = |(_, car): &(_, Car)| {
        let rotation = Rotation::from_cos_sin_unchecked(car.forward[0], car.forward[1]);
        let body = RigidBodyBuilder::dynamic().pose(Pose::from_parts(car.position.into(), rotation));
        world.insert(body.linvel(car.velocity.into()).angvel(car.spin), ColliderBuilder::cuboid(2.0, 0.9))
    };
    let handles: Vec<_> = cars.iter().map(add).collect();
    world.step();
    for ((_, car), (body, collider)) in cars.iter_mut().zip(handles) {
        let body = &world.bodies[body];
        *car = Car {
            position: body.translation().into(),
            forward: (*body.rotation() * Vector::X).into(),
            velocity: body.linvel().into(),
            spin: body.angvel(),
            is_touching: world.contact_pairs_with(collider).any(|pair| pair.has_any_active_contact()),
        };
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Owned,
    Predicted,
}

struct Driver {
    id: EntityId,
    car: Car,
    /// The middle of its weave, from the centre line.
    lane_m: f32,
    mode: Mode,
}

impl Driver {
    fn join(client: &mut Client, mode: Mode, lane_m: f32) -> Result<Self, Error> {
        let grid = Motion::at([0.0, f64::from(lane_m.signum()) * 3.0, 0.0]);
        let id = match mode {
            Mode::Owned => client.spawn("car", grid, &[])?,
            Mode::Predicted => client.spawn_predicted("car", grid, &[])?,
        };
        Ok(Self { id, car: Racer.start(&grid), lane_m, mode })
    }

    fn frame(&mut self, client: &mut Client) -> Result<(), Error> {
        let [x, y] = self.car.position;
        let line_m = self.lane_m + self.lane_m.signum() * (x / 25.0).cos();
        let steer = ((line_m - y) * 20.0 - self.car.forward[1] * 400.0) as i8;

        if self.mode == Mode::Predicted {
            self.car = client.state::<Racer>(self.id)?.clone();
            return client.set_input::<Racer>(self.id, steer);
        }
        self.car.drive(steer, FRAME_S as f32);
        // This step ends now, so rivals start it where they were a frame ago. `shown` would add smoothing.
        let start = client.now().plus_secs(-FRAME_S);
        let rivals = client.entities().filter(|entity| entity.id() != self.id);
        let mut cars = vec![(self.id, self.car.clone())];
        cars.extend(rivals.map(|rival| (rival.id(), Racer.start(&rival.estimate(start).body().into()))));
        move_cars(&mut cars, FRAME_S);
        // A rival's half of a bump is for its own driver to work out.
        self.car = cars.swap_remove(0).1;
        client.publish(self.id, Racer.motion(&self.car))
    }
}

#[derive(Debug)]
struct Outcome {
    frames_touching: u32,
    corrections: u64,
    /// How far the drivers disagree on the gap between them.
    gap_p50_cm: f64,
    gap_p99_cm: f64,
}

fn race(mode: Mode, lane_m: f32, link: &Link) -> Result<Outcome, Box<dyn std::error::Error>> {
    let car = match mode {
        Mode::Owned => Kind::new("car"),
        // A rival is in this client's engine, and so can be hit, only in `View::Simulated`.
        Mode::Predicted => Kind::new("car")
            .with_physics(Racer, || Rapier)
            .predicted_only()
            .simulated_by_viewers()
            .with_view(View::Simulated),
    };
    let mut lab = Lab::new(Schema::new("racing").with_kind(car), 1)?;
    let peers = [lab.connect(link.clone())?, lab.connect(link.clone())?];
    lab.run_until_joined()?;
    let mut drivers = [
        Driver::join(lab.client_mut(peers[0]), mode, lane_m)?,
        Driver::join(lab.client_mut(peers[1]), mode, -lane_m)?,
    ];

    let (mut frames_touching, mut gaps, mut disagreements_m) = (0, [None; 2], Vec::new());
    lab.run_for(30.0, |lab, peer| {
        let index = usize::from(peer == peers[1]);
        drivers[index].frame(lab.client_mut(peer)).expect("the driver controls its car");
        frames_touching += u32::from(index == 0 && drivers[0].car.is_touching);
        let [left, right] = drivers.each_ref().map(|driver| lab.shown(peer, driver.id));
        gaps[index] = left.zip(right).map(|(left, right)| left.position - right.position);
        if let [Some(first), Some(second)] = gaps {
            disagreements_m.push(first.distance(second));
            gaps = [None; 2];
        }
    });
    let gap_cm = |percent| percentile(disagreements_m.iter().map(|m| m * 100.0), percent).ok_or("no rival");
    let corrections = peers.iter().map(|&peer| lab.client(peer).prediction_stats().corrections).sum();
    Ok(Outcome { frames_touching, corrections, gap_p50_cm: gap_cm(50.0)?, gap_p99_cm: gap_cm(99.0)? })
}

const APART_M: f32 = 3.0;
const CLOSE_M: f32 = 1.2;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let clean = Link::from_rtt_ms(150.0);
    let lossy = clean.clone().with_jitter_ms(20.0).with_loss_percent(5.0);
    for mode in [Mode::Owned, Mode::Predicted] {
        for (link_name, link) in [("clean", &clean), ("lossy", &lossy)] {
            for (race_name, lane_m) in [("apart", APART_M), ("close", CLOSE_M)] {
                let Outcome { frames_touching, corrections, gap_p50_cm, gap_p99_cm } =
                    race(mode, lane_m, link)?;
                print!(
                    "{mode:?}, {link_name}, {race_name}: {frames_touching} frames touching, {corrections} corrections; "
                );
                println!("the drivers differ on the gap by {gap_p50_cm:.1} cm (p99 {gap_p99_cm:.0} cm)");
            }
        }
    }
    Ok(())
}

#[test]
fn cars_that_lean_on_each_other_agree_on_the_gap() {
    for mode in [Mode::Owned, Mode::Predicted] {
        let outcome = race(mode, CLOSE_M, &Link::from_rtt_ms(150.0)).unwrap();
        assert!(
            outcome.frames_touching > 50 && outcome.gap_p50_cm < 2.0 && outcome.corrections < 30,
            "{outcome:?}"
        );
    }
}
