//! What a forged sight can and cannot make the server believe.

use proptest::prelude::*;

use super::*;
use crate::ids::EntityId;
use crate::model::encoding::decode;
use crate::model::tick::{Moment, TICK, TickClock};
use crate::motion::{Body, Vec3};
use crate::schema::{HitShape, Kind};
use crate::time::SharedTime;

const SHOOTER: EntityId = EntityId::from_bits(1);
const TARGET: EntityId = EntityId::from_bits(2);
const SHIELD: EntityId = EntityId::from_bits(3);

/// Balls of 0.3 m that are where they are given at every instant, whatever their velocity says.
struct Balls(Vec<(EntityId, Body)>);

impl Targets for Balls {
    fn visit_targets(&self, visit: &mut dyn FnMut(EntityId, &Kind, Option<Body>)) {
        let kind = Kind::new("ball").with_hit_shape(HitShape::ball(Vec3::ZERO, 0.3));
        self.0.iter().for_each(|&(entity, body)| visit(entity, &kind, Some(body)));
    }

    fn entities(&self, _: &str) -> Option<Vec<EntityId>> {
        None
    }

    fn pose_at(&self, entity: EntityId, _: SharedTime) -> Option<TargetPose> {
        let &(_, body) = self.0.iter().find(|(id, _)| *id == entity)?;
        Some(TargetPose { body, base: None, shapes: 1 })
    }
}

/// A plane of no thickness across x, if there is one.
struct Wall(Option<f64>);

impl Obstacles for Wall {
    fn first_obstacle(&self, from: Vec3, displacement: Vec3, _: f64, _: &dyn Poses) -> Option<Impact> {
        let fraction =
            Some((self.0? - from.x) / displacement.x).filter(|share| (0.0..=1.0).contains(share))?;
        Some(Impact::new(None, displacement.length() * fraction, from + displacement * fraction, -Vec3::X))
    }
}

fn at(position: [f64; 3], speed_mps: f64) -> Body {
    Body { position: position.into(), velocity: Vec3::Z * speed_mps, ..Body::default() }
}

fn claiming(entity: EntityId, position: [f64; 3]) -> Sight {
    let mut sight = Sight::new(0.1);
    sight.add(entity, 0.1, at(position, 0.0), 1, entity == SHOOTER);
    sight
}

/// What a shot along x from the origin hits on the server. The shooter is running.
fn verdict(mut sight: Sight, balls: &[(EntityId, Body)], wall: Wall) -> Option<EntityId> {
    sight.allowance = Allowance { link_s: 0.2, limit_s: 1.0, max_error_m: 0.25 };
    let (end, clock, mut shooter) = (Moment::from(100 * TICK), TickClock::new(60.0), Shooter::default());
    shooter.sights.insert(end, sight);
    let targets = Balls(balls.to_vec());
    let viewpoint = Viewpoint { targets: &targets, clock: &clock, start: end - TICK, end, drawn_at: None };
    let own = TargetPose { body: Body::default(), base: None, shapes: 0 };
    let mut world = SeenWorld::new(viewpoint, SHOOTER, own, &mut shooter);
    let [from, true_from] = world.muzzle(Body::default(), Vec3::ZERO)?;
    cast(&mut world, &wall, Sweep { from, displacement: Vec3::X * 100.0, radius_m: 0.0 }, true_from)?.entity
}

#[test]
fn a_claim_moves_a_running_target_a_little_and_a_standing_one_not_at_all() {
    let hit = |beside_m, speed_mps| {
        verdict(
            claiming(TARGET, [10.0, 0.0, 0.0]),
            &[(TARGET, at([10.0, beside_m, 0.0], speed_mps))],
            Wall(None),
        )
    };
    assert_eq!([hit(0.5, 5.0), hit(0.6, 5.0), hit(0.35, 0.0)], [Some(TARGET), None, None]);
}

#[test]
fn no_claim_brings_a_target_or_the_muzzle_through_a_wall() {
    let target = [(TARGET, at([10.4, 0.0, 0.0], 5.0))];
    assert_eq!(verdict(claiming(TARGET, [10.2, 0.0, 0.0]), &target, Wall(None)), Some(TARGET));
    assert_eq!(verdict(claiming(TARGET, [10.2, 0.0, 0.0]), &target, Wall(Some(10.0))), None);
    assert_eq!(verdict(claiming(SHOOTER, [0.2, 0.0, 0.0]), &target, Wall(Some(0.1))), None);
}

#[test]
fn what_a_sight_leaves_out_still_shields_its_target() {
    let balls = [(TARGET, at([10.0, 0.0, 0.0], 0.0)), (SHIELD, at([5.0, 0.0, 0.0], 0.0))];
    assert_eq!(verdict(claiming(TARGET, [10.0, 0.0, 0.0]), &balls, Wall(None)), Some(SHIELD));
}

proptest! {
    #[test]
    fn no_sight_hits_what_is_well_clear_of_the_ray(
        age: i32, older: i32, shapes: u16, position: [u8; 5], rotation: [u8; 5], own: [u8; 5],
    ) {
        let sightings = vec![(TARGET, older, shapes, position, Some(rotation)), (SHOOTER, older, shapes, own, None)];
        let sight: Sight = decode(&postcard::to_stdvec(&(age, sightings)).unwrap()).unwrap();
        prop_assert_eq!(verdict(sight, &[(TARGET, at([10.0, 0.81, 0.0], 5.0))], Wall(None)), None);
    }
}
