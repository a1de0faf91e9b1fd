//! The page that says why something jumped.
//!
//! One pass over the recording measures every frame against the true path, keeps plots of bounded size and notes the
//! largest jumps. The few seconds around each of those are then read again, to find its cause and plot every frame.

mod analysis;
mod cause;
mod diagnosis;
mod discontinuity;
mod excerpt;
mod item;
mod links;
mod log;
mod moment;
mod page;
mod properties;
mod queries;
mod series;
mod silence;
mod subject;
mod subjects;
mod true_path;
mod words;
mod worst;

use std::collections::BTreeSet;
use std::io::Write;

use serde::Serialize;

use self::analysis::{Analysis, Measurements};
use self::cause::Cause;
use self::excerpt::Excerpt;
use self::item::Item;
use self::links::LinkPlot;
use self::log::Log;
pub use self::moment::Moment;
use self::properties::PropertyLists;
use self::subject::SubjectPlot;
use self::subjects::MAX_SUBJECTS;
use self::worst::{Jump, JumpKind};
use crate::recording::{PropertyChange, PropertyChanges, Window};
use crate::{Error, Recording, Selection};

/// As many as fit the first screen.
const MAX_MOMENTS: usize = 5;
/// While other causes are waiting for a place, no cause takes more than this many.
const MAX_MOMENTS_OF_ONE_CAUSE: usize = 2;
/// The page plots this many connections.
const MAX_LINKS: usize = 50;

/// What went worst in a recording and why, with the plots and tables of a page. Its size does not grow with the
/// recording's length.
#[derive(Debug)]
pub struct Report {
    contents: Contents,
}

/// What the page's script is given. Times are seconds from the recording's start.
#[derive(Debug, Serialize)]
struct Contents {
    game: String,
    created_unix_s: Option<u64>,
    from_s: f64,
    to_s: f64,
    peers: Vec<String>,
    entity_count: usize,
    notices: Vec<String>,
    moments: Vec<Incident>,
    /// Rows of time and the largest jump of any entity.
    overview: Vec<series::Cells>,
    subjects: Vec<SubjectPlot>,
    links: Vec<LinkPlot>,
    #[serde(flatten)]
    log: Log,
    #[serde(flatten)]
    properties: PropertyLists,
}

/// A [`Moment`] with its plots, as the page shows it.
#[derive(Debug, Serialize)]
struct Incident {
    time_s: f64,
    headline: String,
    #[serde(flatten)]
    cause: Cause,
    from_s: f64,
    to_s: f64,
    /// Every frame and datagram from `from_s` to `to_s`.
    subject: SubjectPlot,
    links: Vec<LinkPlot>,
}

impl Report {
    /// Reads the selected part of a recording. `progress` is told the share that is done.
    pub fn of(
        recording: &Recording,
        selection: &Selection,
        progress: impl FnMut(f64),
    ) -> Result<Self, Error> {
        let (window, peer) = (selection.window(recording)?, selection.peer(recording)?);
        let mut analysis = Analysis::overview(recording, window, peer);
        let mut changes = PropertyChanges::new(recording.roster(), window, peer);
        let mut properties = PropertyLists::default();
        let mut list = |change: PropertyChange<'_>| properties.add(recording, &change);
        let take = |item| match item {
            Item::Properties(updates) => changes.add(&updates, &mut list),
            other => analysis.add(other),
        };
        item::read_all(recording, window, take, progress)?;
        changes.finish(&mut list);
        properties.finish();
        let Measurements { mut subjects, subject_count, mut links, overview, jumps, log } = analysis.finish();
        let moments = moments(recording, window, jumps)?;

        let mut notices = recording.warnings();
        let featured: BTreeSet<_> = moments.iter().map(|moment| &moment.subject.key).collect();
        subjects.sort_by_key(|subject| !featured.contains(&subject.key));
        subjects.truncate(MAX_SUBJECTS);
        notices.extend(words::left_out(subject_count, MAX_SUBJECTS, "views of entities that jumped most"));
        let featured: BTreeSet<_> =
            moments.iter().flat_map(|moment| &moment.links).map(|link| link.client).collect();
        links.sort_by_key(|link| !featured.contains(&link.client));
        notices.extend(words::left_out(links.len(), MAX_LINKS, "connections that lost most"));
        links.truncate(MAX_LINKS);
        notices.extend(log.notices().chain(properties.notices()));

        let contents = Contents {
            game: recording.game().to_owned(),
            created_unix_s: recording.index.created_unix_s,
            from_s: recording.seconds(window.from),
            to_s: recording.seconds(window.to),
            peers: recording.peers().map(str::to_owned).collect(),
            entity_count: recording.entities().count(),
            notices,
            moments,
            overview,
            subjects,
            links,
            log,
            properties,
        };
        Ok(Self { contents })
    }

    /// The few worst moments, worst first. There are none if nothing jumped by a centimetre.
    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        let incidents = self.contents.moments.iter();
        incidents.map(|each| Moment::new(each.time_s, &each.headline, &each.subject.peer, &each.cause))
    }

    /// Writes one HTML page, which needs no other file and no network.
    pub fn write_html(&self, title: &str, out: impl Write) -> Result<(), Error> {
        page::write(title, &self.contents, out).map_err(Error::write)
    }
}

fn moments(recording: &Recording, window: Window, jumps: Vec<Jump>) -> Result<Vec<Incident>, Error> {
    let mut explained: Vec<(bool, JumpKind, Incident)> = Vec::new();
    for jump in jumps {
        let excerpt = Excerpt::around(recording, window, jump)?;
        let cause = diagnosis::find(&excerpt);
        let alike = explained.iter().filter(|(.., other)| other.cause.cause == cause.cause).count();
        let (from_s, to_s) = (recording.seconds(excerpt.window.from), recording.seconds(excerpt.window.to));
        let (time_s, Measurements { subjects, links, .. }) =
            (recording.seconds(jump.time), excerpt.close_up());
        if let Some(subject) = subjects.into_iter().next() {
            let headline = format!("{} jumped {}", subject.entity, words::distance(jump.size_m));
            let moment = Incident { time_s, headline, cause, from_s, to_s, subject, links };
            explained.push((alike >= MAX_MOMENTS_OF_ONE_CAUSE, jump.kind, moment));
        }
    }
    let mut places: Vec<_> = (0..explained.len()).collect();
    places.sort_by_key(|&index| (explained[index].0, explained[index].1));
    places.truncate(MAX_MOMENTS);
    let chosen = explained.into_iter().enumerate().filter(|(index, _)| places.contains(index));
    Ok(chosen.map(|(_, (.., moment))| moment).collect())
}
