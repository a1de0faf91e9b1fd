//! What users stored with the first release still opens whole.
//!
//! That release wrote the files in `tests/first-release`, and gave the figures here. Never write them again:
//!
//! ```sh
//! inphase lab predict --seconds 3 --shove-every-s 1 --rtt-ms 100 --jitter-ms 10 --loss-percent 5 --record predicted.mcap
//! inphase export predicted.mcap --entity 1.0 --from-s 1 --to-s 3 --out motion.csv
//! inphase export predicted.mcap --client 1 --from-s 1 --to-s 2 --out link.csv
//! inphase lab replay --motion motion.csv --link link.csv --fps 10 --out shown.csv
//! ```

use std::path::{Path, PathBuf};

use inphase::{Authority, ClientId};
use inphase_lab::{LinkTrace, MotionTrace};
use inphase_record::{Playback, Recording};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use ring::{digest, rand};
use serde_json::{Value, json};

use crate::serve::{Served, join, stdout_of};

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/first-release").join(name)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_predicted_session_has_its_entity_states_frames_corrections_and_link() {
    let recording = Recording::open(stored("predicted.mcap")).unwrap();
    assert_eq!((recording.game(), recording.duration_s(), recording.warnings()), ("lab", 7.332695, vec![]));
    assert_eq!(recording.peers().collect::<Vec<_>>(), ["server", "player"]);
    let mut playback = Playback::new(recording);
    playback.seek(1.049137).unwrap();
    let [player] = playback.entities().collect::<Vec<_>>()[..] else { panic!("there was one entity") };
    assert_eq!((player.kind(), player.authority()), ("player", Authority::Predicted(ClientId::from_bits(1))));
    assert!(player.shown().position.distance([8.51, 0.0, 17.956].into()) < 0.001);

    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::copy(stored("predicted.mcap"), folder.join("run.mcap")).unwrap();
    for (flags, name) in [("--entity 1.0 --to-s 3", "motion.csv"), ("--client 1 --to-s 2", "link.csv")] {
        let exported = stdout_of(folder, &format!("export run.mcap --from-s 1 {flags}"));
        assert!(exported.lines().eq(std::fs::read_to_string(stored(name)).unwrap().lines()), "{name}");
    }

    stdout_of(folder, "inspect run.mcap");
    let page = std::fs::read_to_string(folder.join("run.html")).unwrap();
    let data = page.split_once("id=\"data\">").unwrap().1.split_once("</script>").unwrap().0;
    let data = serde_json::from_str::<Value>(data).unwrap()[1].take();
    let each = |list: &str, figures: fn(&Value) -> Value| {
        data[list].as_array().unwrap().iter().map(figures).collect::<Value>()
    };
    fn count(list: &Value) -> usize {
        list.as_array().unwrap().len()
    }
    assert_eq!(
        each("subjects", |subject| json!([subject["peer"], count(&subject["readings"])])),
        json!([["player", 431], ["server", 104]])
    );
    assert_eq!(
        each("corrections", |entry| json!([entry["what"]["tick"], count(&entry["what"]["fields"])])),
        json!([[1_301_384, 8], [1_301_444, 8], [1_301_504, 4]])
    );
    assert_eq!(
        each("links", |link| json!(["up", "down"].map(|way| [&link[way]["count"], &link[way]["lost"]]))),
        json!([[[425, 16], [225, 15]]])
    );
}

#[test]
fn the_labs_files_have_every_row_and_column() {
    let motion = MotionTrace::read(stored("motion.csv")).unwrap();
    assert_eq!(motion.signal_names(), ["clip", "clip_time_s", "crouched", "grounded", "stamina"]);
    let last = &motion.rows()[59];
    assert_eq!((motion.rows().len(), last.t_s), (60, 1.982471));
    assert_eq!(last.motion.position.to_array(), [8.606, 1.35, 4.31]);
    assert_eq!(last.motion.velocity.unwrap().to_array(), [-0.136, -1.428, -3.568]);
    assert_eq!(motion.rows()[0].motion.spin.unwrap().to_array(), [0.0, 3.36475, 0.0]);
    assert_eq!(last.signals, [1.0, 0.53333336, 0.0, 1.0, 0.67333335]);

    let link = LinkTrace::read(stored("link.csv")).unwrap();
    let text = std::fs::read_to_string(stored("link.csv")).unwrap();
    // The last row only marks where the file loops.
    for row in text.lines().skip(1).take(90) {
        let cells: Vec<_> = row.split(',').map(|cell| cell.parse().ok()).collect();
        assert_eq!([link.up_ms(cells[0].unwrap()), link.down_ms(cells[0].unwrap())], cells[1..]);
    }

    let shown = MotionTrace::read(stored("shown.csv")).unwrap();
    assert_eq!((shown.rows().len(), shown.signal_names().len()), (18, 6));
    assert!(motion.warnings().is_empty() && shown.warnings().is_empty());
}

/// No key is kept in the repository, so these are made as that release made them.
#[test]
fn an_identity_keeps_its_fingerprint_and_a_token_key_its_tokens() {
    let folder = tempfile::tempdir().unwrap();
    let identity = rcgen::generate_simple_self_signed(["inphase".to_owned()]).unwrap();
    std::fs::write(folder.path().join("id.pem"), identity.cert.pem() + &identity.signing_key.serialize_pem())
        .unwrap();
    let secret = hex(&rand::generate::<[u8; 32]>(&rand::SystemRandom::new()).unwrap().expose());
    std::fs::write(folder.path().join("token.key"), format!("{secret}\n")).unwrap();
    let claims =
        json!({ "sub": "pilot-1", "exp": jsonwebtoken::get_current_timestamp() + 3600, "aud": "europe" });
    let key = EncodingKey::from_secret(secret.as_bytes());
    let token = jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &key).unwrap();

    let served = Served::start(folder.path(), "--identity id.pem --token-key token.key --audience europe");
    let fingerprint = hex(digest::digest(&digest::SHA256, identity.cert.der()).as_ref());
    assert!(served.address.to_string().starts_with(&format!("{fingerprint}@")));
    assert!(join(&served.address.clone().with_token(&token)).unwrap().is_joined());
}
