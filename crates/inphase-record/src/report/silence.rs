//! Whether an entity's states stopped coming before a jump, and where they were held up.

use super::cause::Cause;
use super::discontinuity::is_silence;
use super::excerpt::Excerpt;
use super::words;
use crate::format::{State, Topic, What};

/// A view is still blending in the end of a silence this long after it.
const RECOVERY_S: f64 = 0.5;
/// It also has to make up the ground that it lost, which takes about as long as the silence, and at most this.
const MAX_CATCH_UP_S: f64 = 2.0;
/// A link is the cause if its losses and delays account for this share of a silence.
const MIN_LINK_SHARE: f64 = 0.4;

struct Silence {
    /// The last state before it.
    last: State,
    seconds: f64,
}

impl Silence {
    fn cause(&self, cause: &'static str, reason: &str) -> Cause {
        Cause::new(cause, format!("No state arrived for {}: {reason}.", words::duration(self.seconds)))
    }
}

/// A silence that a link or a stall accounts for.
pub(super) fn explained(excerpt: &Excerpt) -> Option<Cause> {
    let silence = longest_silence(excerpt)?;
    let links = [(excerpt.viewer, Topic::Down), (excerpt.author, Topic::Up)];
    let shares = links
        .into_iter()
        .filter_map(|(client, direction)| share_of_link(excerpt, &silence, client?, direction));
    let worst = shares.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, cause, reason)| (cause, reason));
    let (cause, reason) = worst.or_else(|| stall(excerpt, &silence))?;
    Some(silence.cause(cause, &reason))
}

pub(super) fn unexplained(excerpt: &Excerpt) -> Option<Cause> {
    Some(longest_silence(excerpt)?.cause("No states", remaining_reason(excerpt)))
}

fn longest_silence(excerpt: &Excerpt) -> Option<Silence> {
    let (arrivals, now) = (excerpt.arrivals(), excerpt.jump.time);
    let mut spacings_s: Vec<_> = arrivals.windows(2).map(|two| two[1].time.secs_since(two[0].time)).collect();
    spacings_s.sort_by(f64::total_cmp);
    let usual_s = *spacings_s.get(spacings_s.len() / 2)?;
    let ends = arrivals.iter().skip(1).map(|next| next.known).chain([now]);
    let silences = arrivals.iter().zip(ends).filter(|(last, end)| {
        let recovery_s = RECOVERY_S + end.secs_since(last.known).min(MAX_CATCH_UP_S);
        last.known < now && now.secs_since(*end) < recovery_s && is_silence(last, now.min(*end), usual_s)
    });
    let silences = silences.map(|(&last, end)| Silence { last, seconds: end.secs_since(last.known) });
    silences.max_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

/// How much of the silence one direction of a link explains, and in what way.
fn share_of_link(
    excerpt: &Excerpt,
    silence: &Silence,
    client: u32,
    direction: Topic,
) -> Option<(f64, &'static str, String)> {
    let all = excerpt.packets(client, direction);
    let least_s = f64::from(all.clone().filter_map(|packet| packet.transit_us).min()?) / 1e6;
    // What should have carried the missing states left the author after the last one, and the server just before.
    let from =
        if direction == Topic::Up { silence.last.time } else { silence.last.known.plus_secs(-least_s) };
    let during = all.filter(|packet| (0.0..silence.seconds).contains(&packet.sent.secs_since(from)));
    let (count, lost) = (during.clone().count(), during.clone().filter(|packet| packet.lost).count());
    let most_s =
        during.filter_map(|packet| packet.transit_us).max().map_or(least_s, |micros| f64::from(micros) / 1e6);
    let (by_loss, by_delay) = (lost as f64 / count.max(1) as f64, (most_s - least_s) / silence.seconds);
    let name = words::client(excerpt.roster(), client);
    let way = if direction == Topic::Up {
        format!("from {name} to the server")
    } else {
        format!("from the server to {name}")
    };
    let (cause, reason) = if by_loss >= by_delay {
        ("Packet loss", format!("{lost} of {count} datagrams {way} were lost"))
    } else {
        (
            "Delay spike",
            format!(
                "datagrams {way} took up to {}, against {}",
                words::duration(most_s),
                words::duration(least_s)
            ),
        )
    };
    (by_loss + by_delay >= MIN_LINK_SHARE).then_some((by_loss + by_delay, cause, reason))
}

fn stall(excerpt: &Excerpt, silence: &Silence) -> Option<(&'static str, String)> {
    let roster = excerpt.roster();
    excerpt.events(silence.last.time, silence.last.known.plus_secs(silence.seconds)).find_map(|event| {
        let What::Stalled { seconds } = event.what else { return None };
        let client = roster.peers.get(&event.peer)?.client;
        let reason = format!(
            "{} went {} without an update",
            words::peer(roster, event.peer),
            words::duration(seconds)
        );
        (client.is_none() || client == excerpt.author).then_some(("Sender stalled", reason))
    })
}

fn remaining_reason(excerpt: &Excerpt) -> &'static str {
    match (excerpt.viewer, excerpt.author.map(|author| excerpt.roster().clients.contains(&author))) {
        (Some(_), Some(false)) => {
            "this client's link was sound, so look to the owner's link, the owner's game or the server's byte budget"
        }
        (Some(_), _) => {
            "the links were sound, so its author stopped publishing or the server's byte budget left it out"
        }
        (None, _) => "nothing was lost or held up, so its author stopped publishing",
    }
}
