//! The flags that describe each client's link, and range checks for numeric flags.

use std::fmt;
use std::path::{Path, PathBuf};

use inphase_lab::{Link, LinkTrace};

/// A minute: beyond any link that a session survives.
const MAX_DELAY_MS: f64 = 60_000.0;
/// The longest recording that the lab plays.
const MAX_OFFSET_S: f64 = 86_400.0;
const PLAIN_FLAGS: [&str; 3] = ["rtt_ms", "jitter_ms", "loss_percent"];

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Link, for each client")]
pub struct LinkArgs {
    /// A recorded link: CSV with the columns t_s, up_ms, down_ms
    #[arg(long, value_name = "FILE", conflicts_with_all = PLAIN_FLAGS)]
    link: Option<PathBuf>,
    /// The round trip to the server
    #[arg(long, value_name = "MS", value_parser = milliseconds())]
    rtt_ms: Option<f64>,
    /// Each packet is up to this much earlier or later
    #[arg(long, value_name = "MS", value_parser = milliseconds())]
    jitter_ms: Option<f64>,
    /// The chance that each packet is lost, in each direction
    #[arg(long, value_name = "PERCENT", value_parser = between(0.0, 100.0))]
    loss_percent: Option<f64>,
    /// More delay in each direction
    #[arg(long, value_name = "MS", default_value_t = 0.0, value_parser = milliseconds())]
    extra_ms: f64,
    /// The viewer reads the recorded link this much later than the owner
    // clap excuses a required flag when one that conflicts with it is given, so the conflicts are repeated.
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0, value_parser = between(0.0, MAX_OFFSET_S))]
    #[arg(requires = "link", conflicts_with_all = PLAIN_FLAGS)]
    viewer_link_offset_s: f64,
}

/// A link that is the same in both directions and at all times.
#[derive(Clone, Copy)]
pub struct PlainLink {
    pub rtt_ms: f64,
    pub jitter_ms: f64,
    pub loss_percent: f64,
}

impl From<PlainLink> for Link {
    fn from(PlainLink { rtt_ms, jitter_ms, loss_percent }: PlainLink) -> Self {
        Self::from_rtt_ms(rtt_ms).with_jitter_ms(jitter_ms).with_loss_percent(loss_percent)
    }
}

impl fmt::Display for PlainLink {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rtt_ms, jitter_ms, loss_percent } = self;
        write!(formatter, "a {rtt_ms} ms round trip, {jitter_ms} ms of jitter and {loss_percent}% loss")
    }
}

impl LinkArgs {
    /// The owner's link and the viewer's. `default` is used only if no flag describes a link.
    pub fn links_or(&self, default: Link) -> anyhow::Result<(Link, Link)> {
        let link = match &self.link {
            Some(file) => Link::recorded(LinkTrace::read(file)?),
            None => self.plain().map_or(default, Link::from),
        };
        let owner = link.with_extra_ms(self.extra_ms);
        Ok((owner.clone(), owner.skipping_s(self.viewer_link_offset_s)))
    }

    /// The owner's link and the viewer's, which are perfect unless a flag says otherwise.
    pub fn links(&self) -> anyhow::Result<(Link, Link)> {
        self.links_or(Link::default())
    }

    /// The link of an experiment that has one client.
    pub fn only_link(&self) -> anyhow::Result<Link> {
        anyhow::ensure!(
            self.viewer_link_offset_s == 0.0,
            "this experiment has no viewer for --viewer-link-offset-s"
        );
        Ok(self.links()?.0)
    }

    pub fn file(&self) -> Option<&Path> {
        self.link.as_deref()
    }

    /// The link in words, for a report's title.
    pub fn describe_or(&self, default: PlainLink) -> String {
        let link = match &self.link {
            Some(file) => format!("as recorded in {}", file.display()),
            None => self.plain().unwrap_or(default).to_string(),
        };
        if self.extra_ms > 0.0 { format!("{link}, and {} ms more each way", self.extra_ms) } else { link }
    }

    fn plain(&self) -> Option<PlainLink> {
        let given = [self.rtt_ms, self.jitter_ms, self.loss_percent];
        let [rtt_ms, jitter_ms, loss_percent] = given.map(Option::unwrap_or_default);
        given.iter().any(Option::is_some).then_some(PlainLink { rtt_ms, jitter_ms, loss_percent })
    }
}

/// A parser for a delay.
pub fn milliseconds() -> impl Fn(&str) -> Result<f64, String> + Clone {
    between(0.0, MAX_DELAY_MS)
}

/// A parser for a number in a range, which also keeps out NaN.
pub fn between(min: f64, max: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| (min..=max).contains(number));
        number.ok_or_else(|| format!("expected a number from {min} to {max}"))
    }
}
