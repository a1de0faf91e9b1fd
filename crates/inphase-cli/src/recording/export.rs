//! `inphase export`.

use std::io::Write;
use std::path::PathBuf;

use inphase::{ClientId, EntityId};
use inphase_record::Recording;

use super::{SourceArgs, save};

#[derive(clap::Args, Debug)]
#[command(after_help = "With neither --entity nor --client, it lists what the recording holds.")]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Export this entity, such as 1.0, as a motion for `inphase lab replay --motion`
    #[arg(long, value_name = "ID", group = "subject", value_parser = entity_id)]
    entity: Option<EntityId>,
    /// Export this client's connection as a link for `inphase lab replay --link`
    #[arg(long, value_name = "ID", group = "subject")]
    client: Option<u32>,
    /// The CSV file to write [default: standard output]
    #[arg(long, value_name = "FILE", requires = "subject")]
    out: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let ((recording, selection), mut text) = (args.source.open()?, Vec::new());
    match (args.entity, args.client) {
        (Some(entity), _) => recording.export_motion(entity, &selection, &mut text)?,
        (_, Some(client)) => recording.export_link(ClientId::from_bits(client), &selection, &mut text)?,
        (None, None) => list(&recording, &mut text)?,
    }
    match &args.out {
        Some(file) => save(file, &text),
        None => Ok(std::io::stdout().write_all(&text)?),
    }
}

/// As the flags that choose them. Names are quoted, so that they cannot drive a terminal.
fn list(recording: &Recording, out: &mut impl Write) -> std::io::Result<()> {
    writeln!(out, "{:.1} s of {:?}", recording.duration_s(), recording.game())?;
    recording.peers().try_for_each(|name| writeln!(out, "  --peer {name:?}"))?;
    recording.clients().try_for_each(|client| writeln!(out, "  --client {client}"))?;
    recording.entities().try_for_each(|(entity, kind)| writeln!(out, "  --entity {entity}  {kind:?}"))
}

fn entity_id(text: &str) -> Result<EntityId, &'static str> {
    let parts =
        text.split_once('.').and_then(|(spawner, serial)| spawner.parse().ok().zip(serial.parse().ok()));
    let (spawner, serial): (u32, u32) =
        parts.ok_or("expected two whole numbers with a dot between, such as 1.0")?;
    Ok(EntityId::from_bits(u64::from(spawner) << 32 | u64::from(serial)))
}
