//! `inphase export`.

use std::fmt;
use std::io::Write;
use std::path::PathBuf;

use inphase::{ClientId, EntityId};
use inphase_record::Recording;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::SourceArgs;
use crate::output::OutputArgs;
use crate::output_file::{Format, OutputFile};

#[derive(clap::Args, Debug)]
#[command(after_help = "Without --entity, --client or --properties, it lists what the recording holds.")]
#[command(group = clap::ArgGroup::new("subject").multiple(true))]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Export this entity, such as 1#0, as a motion for `inphase lab replay --motion`
    #[arg(long, value_name = "ID", group = "subject")]
    entity: Option<EntityId>,
    /// Export this client's connection as a link for `inphase lab replay --link`
    #[arg(long, value_name = "ID", group = "subject", conflicts_with_all = ["entity", "properties"])]
    client: Option<u32>,
    /// Export the values of properties and each change to them: of every entity, or of --entity in place of its motion
    #[arg(long, group = "subject")]
    properties: bool,
    /// The CSV file to write [default: standard output]
    #[arg(long, value_name = "FILE", requires = "subject")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let format = match args.entity {
        _ if args.properties => Format::Properties,
        Some(_) => Format::Motion,
        None => Format::Link,
    };
    let file = args.out.as_deref().map(|file| OutputFile::open(file, format)).transpose()?;
    let ((recording, selection), mut csv) = (args.source.open()?, Vec::new());
    match (args.entity, args.client) {
        (entity, _) if args.properties => recording.export_properties(entity, &selection, &mut csv)?,
        (Some(entity), _) => recording.export_motion(entity, &selection, &mut csv)?,
        (_, Some(client)) => recording.export_link(ClientId::from_bits(client), &selection, &mut csv)?,
        (None, None) => return args.output.print(&Contents::of(&recording), as_flags(&recording)),
    }
    let Some(file) = file else {
        anyhow::ensure!(!args.output.json, "--json needs --out, because the CSV would go to standard output");
        return Ok(std::io::stdout().write_all(&csv)?);
    };
    let name = file.path().display().to_string();
    file.write(|out| out.write_all(&csv))?;
    args.output.print(&json!({ "file": name }), format!("Wrote {name}"))
}

#[derive(Serialize)]
struct Contents<'a> {
    game: &'a str,
    duration_s: f64,
    peers: Vec<&'a str>,
    clients: Vec<u32>,
    properties: Vec<&'a str>,
    /// There may be millions, so no list is made of them.
    #[serde(serialize_with = "list_entities")]
    entities: &'a Recording,
}

impl<'a> Contents<'a> {
    fn of(recording: &'a Recording) -> Self {
        Self {
            game: recording.game(),
            duration_s: recording.duration_s(),
            peers: recording.peers().collect(),
            clients: recording.clients().map(ClientId::to_bits).collect(),
            properties: recording.properties().collect(),
            entities: recording,
        }
    }
}

fn list_entities<S: Serializer>(recording: &&Recording, serializer: S) -> Result<S::Ok, S::Error> {
    serializer
        .collect_seq(recording.entities().map(|(id, kind)| json!({ "id": id.to_string(), "kind": kind })))
}

/// The contents, as the flags that choose them. Names are quoted, so that they cannot drive a terminal.
fn as_flags(recording: &Recording) -> impl fmt::Display {
    fmt::from_fn(|out| {
        writeln!(out, "{:.1} s of {:?}", recording.duration_s(), recording.game())?;
        recording.peers().try_for_each(|name| writeln!(out, "  --peer {name:?}"))?;
        recording.clients().try_for_each(|client| writeln!(out, "  --client {client}"))?;
        if let names @ [_, ..] = &recording.properties().collect::<Vec<_>>()[..] {
            writeln!(out, "  --properties  {names:?}")?;
        }
        recording.entities().try_for_each(|(entity, kind)| writeln!(out, "  --entity {entity}  {kind:?}"))
    })
}
