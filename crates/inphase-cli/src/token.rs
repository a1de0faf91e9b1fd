//! `inphase token`: makes a key, or signs an admission token with one.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use inphase_quic::TokenKey;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The secret that the server was given with --token-key
    #[arg(long, value_name = "FILE")]
    token_key: PathBuf,
    /// Write a random secret to that file, which must not exist, instead of signing a token
    #[arg(long, conflicts_with_all = ["subject", "audience", "issuer", "valid_s"])]
    new_key: bool,
    /// The player's name or account id. Each subject can have one connection at a time
    #[arg(long, value_name = "NAME", required_unless_present = "new_key")]
    subject: Option<String>,
    /// The server's --audience, if it has one
    #[arg(long, value_name = "NAME")]
    audience: Option<String>,
    /// The server's --issuer, if it has one
    #[arg(long, value_name = "NAME")]
    issuer: Option<String>,
    /// How long the token can be used to connect. A connection may outlast it
    #[arg(long, value_name = "SECONDS", default_value_t = 3600, value_parser = clap::value_parser!(u32).range(1..))]
    valid_s: u32,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let Some(subject) = &args.subject else {
        TokenKey::create_file(&args.token_key)?;
        eprintln!("Wrote a new key to {}. Keep it from players.", args.token_key.display());
        return Ok(());
    };
    let key = read_key(&args.token_key, args.audience.as_deref(), args.issuer.as_deref())?;
    let token = key.issue(subject, Duration::from_secs(args.valid_s.into()))?;
    Ok(writeln!(std::io::stdout(), "{token}")?)
}

pub fn read_key(file: &Path, audience: Option<&str>, issuer: Option<&str>) -> anyhow::Result<TokenKey> {
    let key = audience.into_iter().fold(TokenKey::from_file(file)?, TokenKey::with_audience);
    Ok(issuer.into_iter().fold(key, TokenKey::with_issuer))
}
