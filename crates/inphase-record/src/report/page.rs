//! Puts a report's data, its script and the plotting library in one file.

use std::io::{self, Write};

use serde::Serialize;

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/text.js"),
    include_str!("page/plots.js"),
    include_str!("page/timeline.js"),
    include_str!("page/path.js"),
    include_str!("page/tables.js"),
    include_str!("page/main.js"),
);

pub(super) fn write(title: &str, contents: &impl Serialize, mut out: impl Write) -> io::Result<()> {
    // With no `<` in it, no name can end the element that holds it.
    let data = serde_json::to_string(&(title, contents))?.replace('<', "\\u003c");
    // plotly.js comes first. After it comes MathJax, which would typeset names.
    let libraries = plotly::Plot::offline_js_sources();
    let plotly = libraries.split_inclusive("</script>").next().unwrap_or_default();
    write!(out, "{PAGE}<style>\n{STYLE}</style>\n")?;
    writeln!(out, "<script type=\"application/json\" id=\"data\">{data}</script>")?;
    write!(out, "{plotly}\n<script type=\"module\">\n{SCRIPT}</script>\n")?;
    out.flush()
}
