//! The versions that peers compare when they join.

use std::collections::BTreeSet;

use inphase::model::Model;
use inphase_movement::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A change here makes this release refuse peers of the last. That is right only if a step's results have changed.
#[test]
fn the_ready_made_models_keep_their_versions() {
    let mut rolling = Character::default();
    rolling.add_clip(Clip::new(0.5, [FORWARD * 0.0, FORWARD])).unwrap();
    let versions = [
        Character::default().version(),
        rolling.version(),
        Dodge::default().version(),
        Aircraft::default().version(),
        Aircraft::glider().version(),
        Car::default().version(),
    ];
    assert_eq!(
        versions,
        [
            0x210c_a791_31d3_4d79,
            0x9a97_844a_14b7_da52,
            0x4f64_11ed_952e_ae11,
            0xeb3f_cd6a_d878_140a,
            0xe363_9456_5cae_0708,
            0xe5d0_37c0_0f0c_3b4e
        ]
    );
}

/// A copy of `value` for each number in it, with that number changed a little.
fn nudged(value: &Value) -> Vec<Value> {
    let keys: Vec<String> = match value {
        Value::Object(fields) => fields.keys().cloned().collect(),
        Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
        Value::Bool(flag) => return vec![(!flag).into()],
        number => return vec![(number.as_f64().unwrap() + 1e-7).into()],
    };
    let mut copies = Vec::new();
    for pointer in keys.iter().map(|key| format!("/{key}")) {
        for part in nudged(value.pointer(&pointer).unwrap()) {
            let mut copy = value.clone();
            *copy.pointer_mut(&pointer).unwrap() = part;
            copies.push(copy);
        }
    }
    copies
}

/// `up` is left out, because it is normalised.
fn assert_each_number_counts<S: Default + Serialize + DeserializeOwned>(version: impl Fn(S) -> u64) {
    let mut settings = serde_json::to_value(S::default()).unwrap();
    settings.as_object_mut().unwrap().remove("up");
    let mut seen = BTreeSet::from([version(S::default())]);
    for changed in nudged(&settings) {
        assert!(seen.insert(version(S::deserialize(&changed).unwrap())), "{changed}");
    }
    assert!(seen.len() > 18);
    let sideways = S::deserialize(serde_json::json!({ "up": inphase::Vec3::Z })).unwrap();
    assert!(seen.insert(version(sideways)));
}

#[test]
fn every_setting_changes_the_version() {
    assert_each_number_counts(|settings| Character::new(settings).unwrap().version());
    assert_each_number_counts(|settings| Aircraft::new(settings).unwrap().version());
    assert_each_number_counts(|settings| Car::new(settings).unwrap().version());
    let mixed = Car::default().colliding_with("lorry", &CarSettings::default()).unwrap();
    assert_ne!(mixed.version(), Car::default().version());
}

#[test]
fn every_part_of_a_clip_changes_the_version() {
    let clip = || Clip::new(0.5, [FORWARD * 0.0, FORWARD]);
    let clips = [
        clip(),
        Clip::new(0.6, [FORWARD * 0.0, FORWARD]),
        Clip::new(0.5, [FORWARD * 0.0, FORWARD * 2.0]),
        clip().with_turns([0.0, 1.0]),
        clip().flying(),
        clip().scripted(),
        clip().with_stamina_cost(0.1),
        clip().interruptible_after(0.1),
    ];
    let versions = clips.map(|clip| {
        let mut character = Character::default();
        character.add_clip(clip).unwrap();
        character.version()
    });
    assert_eq!(BTreeSet::from(versions).len(), versions.len());
}

#[test]
fn a_levels_digest_follows_its_fixed_shapes_and_nothing_else() {
    type Add = fn(&mut Geometry) -> Result<&mut Geometry, InvalidSetting>;
    const LEVEL: inphase::Quat = inphase::Quat::IDENTITY;
    const CORNERS: [inphase::Vec3; 3] = [inphase::Vec3::X, inphase::Vec3::Y, inphase::Vec3::Z];
    let shapes: [Add; 10] = [
        |geometry| geometry.add_box([0.0; 3], LEVEL, [1.0; 3]),
        |geometry| geometry.add_box([0.0, 0.001, 0.0], LEVEL, [1.0; 3]),
        |geometry| geometry.add_box([0.0; 3], LEVEL, [1.0, 1.0, 2.0]),
        |geometry| geometry.add_box([0.0; 3], [0.0, 0.6, 0.0, 0.8], [1.0; 3]),
        |geometry| geometry.add_mesh(&CORNERS, &[[0, 1, 2]]),
        |geometry| geometry.add_mesh(&CORNERS.map(|corner| corner * 2.0), &[[0, 1, 2]]),
        |geometry| geometry.add_height_field([0.0; 3], LEVEL, 1.0, 2, &[0.0; 6]),
        |geometry| geometry.add_height_field([0.0; 3], LEVEL, 1.0, 3, &[0.0; 6]),
        |geometry| geometry.add_height_field([0.0; 3], LEVEL, 2.0, 2, &[0.0; 6]),
        |geometry| geometry.add_height_field([0.0; 3], LEVEL, 1.0, 2, &[0.0, 0.0, 0.0, 0.0, 0.0, 0.1]),
    ];
    let level_of = |shapes: &[Add]| {
        let mut geometry = Geometry::new();
        shapes.iter().for_each(|add| _ = add(&mut geometry).unwrap());
        Level::new(geometry)
    };
    let digests: BTreeSet<u64> = shapes.iter().map(|&add| level_of(&[add]).digest()).collect();
    assert_eq!(digests.len(), shapes.len());
    assert_eq!(level_of(&[]).digest(), Level::default().digest());

    let mut level = level_of(&[shapes[0], shapes[4], shapes[6]]);
    level.set_base(inphase::EntityId::from_bits(1), Geometry::new());
    assert_eq!(level.digest(), level_of(&[shapes[6], shapes[0], shapes[4]]).digest());
    assert_eq!(Character::default().world_digest(&level), Some(level.digest()));
    assert_eq!(Aircraft::default().world_digest(&level), Some(level.digest()));
}
