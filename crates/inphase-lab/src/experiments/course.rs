//! An obstacle course for the ready-made character, and a scripted player who tears round it.

use inphase::{Motion, Quat, Vec3};
use inphase_movement::{
    Buttons, Character, CharacterInput, Clip, ClipId, Dodge, FORWARD, Geometry, InvalidSetting, Level,
};

/// Out over the stairs, the ramp, the tunnel and the hurdle; back over the hills and between the pillars.
const WAYPOINTS: [[f64; 2]; 8] = [
    [8.0, 18.0],
    [8.0, 9.0],
    [8.0, -2.0],
    [8.0, -11.0],
    [8.0, -21.0],
    [-8.0, -21.0],
    [-8.0, 2.0],
    [-8.0, 21.0],
];
const WAYPOINT_REACH_M: f64 = 1.5;
/// A player who is stuck for this long makes for the next waypoint instead.
const WAYPOINT_PATIENCE_S: f64 = 10.0;
/// The shortest and longest time for which the keys stay as they are.
const WHIM_S: (f64, f64) = (0.05, 0.7);
const ROLL: ClipId = ClipId(0);

/// A walled yard with stairs, a ramp, a slope too steep to climb, a low tunnel, a hurdle, hills and pillars.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Course {
    /// The world to step the character in. Up is +y.
    pub level: Level,
    /// A character that can dodge, and has a root-motion roll as its first clip.
    pub character: Character<Dodge>,
    /// Where to spawn it.
    pub start: Motion,
}

impl Default for Course {
    fn default() -> Self {
        Self::build().expect("the course's fixed dimensions are valid")
    }
}

impl Course {
    fn build() -> Result<Self, InvalidSetting> {
        let mut character = Character::default().with_move(Dodge::default());
        let roll = Clip::new(0.7, [0.0, 0.5, 1.6, 2.6, 3.1, 3.4].map(|metres| FORWARD * metres));
        character.add_clip(roll.with_stamina_cost(0.1).interruptible_after(0.4))?;
        Ok(Self { level: Level::new(yard()?), character, start: Motion::at([8.0, 0.0, 21.0]) })
    }
}

fn yard() -> Result<Geometry, InvalidSetting> {
    let floor = ([-16.0, -1.0, -26.0], [16.0, 0.0, 26.0]);
    // Tall enough that no shove throws a player out.
    let walls = [
        ([-16.0, 0.0, -26.0], [-15.0, 100.0, 26.0]),
        ([15.0, 0.0, -26.0], [16.0, 100.0, 26.0]),
        ([-16.0, 0.0, -26.0], [16.0, 100.0, -25.0]),
        ([-16.0, 0.0, 25.0], [16.0, 100.0, 26.0]),
    ];
    let stairs = (1..=10).map(f64::from).map(|n| ([4.0, 0.0, 6.0], [12.0, 0.2 * n, 15.0 - 0.3 * n]));
    let tunnel = ([2.0, 1.2, -8.0], [15.0, 4.0, -6.0]);
    let hurdle = ([2.0, 0.0, -15.2], [15.0, 0.8, -15.0]);
    let mut geometry = Geometry::new();
    for (min, max) in [floor, tunnel, hurdle].into_iter().chain(walls).chain(stairs) {
        let (min, max) = (Vec3::from(min), Vec3::from(max));
        geometry.add_box(min.lerp(max, 0.5), Quat::IDENTITY, max - min)?;
    }
    for n in (0..9).map(f64::from) {
        let centre = [-10.5 + 2.5 * (n % 3.0), 1.5, 6.0 + 1.3 * n];
        geometry.add_box(centre, Quat::from_scaled_axis(Vec3::Y * n), [1.0, 3.0, 1.0])?;
    }
    geometry.add_box([0.0, 0.0, -23.0], Quat::from_scaled_axis(Vec3::Z * 1.0), [3.0, 3.0, 4.0])?;
    let ramp = [
        [4.0, 2.0, 6.0],
        [12.0, 2.0, 6.0],
        [12.0, 0.0, 1.0],
        [4.0, 0.0, 1.0],
        [4.0, 0.0, 6.0],
        [12.0, 0.0, 6.0],
    ];
    geometry.add_mesh(&ramp.map(Vec3::from), &[[0, 1, 2], [0, 2, 3], [0, 3, 4], [1, 2, 5]])?;
    // Rows of humps that fall to the floor at every edge.
    let hump = |cell: usize| [0.0, 0.55, 0.9, 1.0, 0.9, 0.55][cell % 6];
    let hills: Vec<f64> = (0..13 * 19).map(|n| hump(n % 13) * hump(n / 13)).collect();
    geometry.add_height_field([-6.0, 0.0, -9.0], Quat::IDENTITY, 1.0, 13, &hills)?;
    Ok(geometry)
}

/// Makes for each of a [`Course`]'s waypoints in turn, with a mouse that never rests, and swerves, stops, sprints,
/// jumps, crouches, dodges and rolls on a whim.
#[derive(Clone, Debug)]
pub struct ErraticPlayer {
    random: fastrand::Rng,
    waypoints_passed: usize,
    give_up_s: f64,
    next_whim_s: f64,
    keys: CharacterInput,
    glance_rad: f64,
}

impl ErraticPlayer {
    /// A player whose whims follow from `seed`.
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            waypoints_passed: 0,
            give_up_s: WAYPOINT_PATIENCE_S,
            next_whim_s: 0.0,
            keys: CharacterInput::default(),
            glance_rad: 0.0,
        }
    }

    /// The input for a frame at `t_s`, in which the player sees the character at `position`.
    pub fn input(&mut self, t_s: f64, position: Vec3) -> CharacterInput {
        let [x, z] = WAYPOINTS[self.waypoints_passed % WAYPOINTS.len()];
        let way = Vec3::new(x - position.x, 0.0, z - position.z);
        if way.length() < WAYPOINT_REACH_M || t_s > self.give_up_s {
            self.waypoints_passed += 1;
            self.give_up_s = t_s + WAYPOINT_PATIENCE_S;
        }
        let rolls = t_s >= self.next_whim_s && {
            self.change_keys(t_s);
            self.chance(0.06)
        };
        self.glance_rad = 0.97 * self.glance_rad + 0.2 * (self.random.f64() - 0.5);
        let input = self.keys.with_yaw_rad((-way.x).atan2(-way.z) + self.glance_rad);
        if rolls { input.with_clip(ROLL) } else { input }
    }

    fn change_keys(&mut self, t_s: f64) {
        self.next_whim_s = t_s + WHIM_S.0 + (WHIM_S.1 - WHIM_S.0) * self.random.f64();
        let right = if self.chance(0.4) { 2.0 * self.random.f64() - 1.0 } else { 0.0 };
        let forward = if self.chance(0.85) { 1.0 } else { -f64::from(self.random.bool()) };
        let odds =
            [(Buttons::SPRINT, 0.4), (Buttons::JUMP, 0.2), (Buttons::CROUCH, 0.2), (Buttons::CUSTOM[0], 0.1)];
        let stick = CharacterInput::default().with_stick(right, forward);
        self.keys =
            odds.into_iter().fold(stick, |keys, (button, odds)| keys.with_buttons(button, self.chance(odds)));
    }

    fn chance(&mut self, odds: f64) -> bool {
        self.random.f64() < odds
    }
}

#[cfg(test)]
mod tests {
    use inphase::model::Sandbox;
    use inphase_movement::CharacterCue;

    use super::*;

    #[test]
    fn the_player_meets_every_obstacle_and_uses_every_move() {
        let (course, mut player) = (Course::default(), ErraticPlayer::new(1));
        let mut sandbox = Sandbox::new(course.character, course.start, 60.0);
        let (mut floors, mut cues) = (Vec::new(), Vec::new());
        for tick in 0..60 * 120 {
            let input = player.input(f64::from(tick) / 60.0, sandbox.state().position);
            cues.extend(sandbox.step(&input, &course.level));
            floors.extend(sandbox.state().is_grounded().then_some(sandbox.state().position));
        }
        let stood = |place: fn(Vec3) -> bool| floors.iter().any(|&at| place(at));
        assert!(stood(|at| at.y > 1.99 && at.z > 6.0), "on top of the stairs");
        assert!(stood(|at| at.y > 0.5 && (2.0..5.0).contains(&at.z)), "on the ramp");
        assert!(stood(|at| at.x > 2.0 && (-8.0..-6.0).contains(&at.z)), "in the tunnel");
        assert!(stood(|at| at.x < 0.0 && at.y > 0.5 && at.z > -18.0), "on the hills");
        assert!(stood(|at| at.x < -5.0 && at.z > 10.0), "among the pillars");
        for cue in [CharacterCue::Jumped, CharacterCue::Custom(Dodge::CUE), CharacterCue::ClipFinished(ROLL)]
        {
            assert!(cues.contains(&cue), "{cue:?}");
        }
    }
}
