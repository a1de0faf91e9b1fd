//! A client's token, unsigned and signed.

#![no_main]

use base64::prelude::*;
use inphase_quic::fuzzing::verify_token;

const SEEDS: [&str; 2] = [
    r#"{"typ":"JWT","alg":"HS256"}|{"sub":"pilot","exp":99999999999,"nbf":1.5,"aud":["game"]}"#,
    r#"{"alg":"HS256","crit":["x"]}|{"sub":7,"exp":2000000000,"iss":"login","aud":"game"}"#,
];

libfuzzer_sys::fuzz_target!(init: inphase_fuzz::write_seeds("token", SEEDS), |input: &[u8]| token(input));

/// The header and the claims are JSON on either side of a bar. Anything else is taken as a whole token.
fn token(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let encode = |part| BASE64_URL_SAFE_NO_PAD.encode(part);
    let token = text.split_once('|').map(|(header, claims)| [header, claims].map(encode).join("."));
    verify_token(token.as_deref().unwrap_or(&text));
}
