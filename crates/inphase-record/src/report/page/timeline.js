// One entity through time: rows of plots on one axis, with the cause below the effect.

// The columns of a subject's readings.
const [JUMP, ERROR, ANGLE, DELAY, PREDICTED, SHOWN, TRUE] = [1, 2, 3, 4, 5, 6, 9];
// The share of the height that each row leaves above it for its heading.
const HEADING = 0.058;

const key = (text, hex) => `<span style="color:${hex}">● ${text}</span>`;

function motionRows(subject, readings) {
  const filled = (hex) => ({ fill: "tozeroy", fillcolor: tint(hex, 0.12) });
  const jump = line(readings, JUMP, "jump (cm)", colour("jump"), filled(colour("jump")));
  const delay = line(readings, DELAY, "delay (ms)", colour("delay"));
  if (!subject.is_drawn) {
    return [
      { height: 3, heading: "Jump between states, cm", traces: [jump] },
      { height: 2, heading: "Age of each state on arrival, ms", traces: [delay] },
    ];
  }
  const predicted = readings.map((row) => [row[0], row[PREDICTED] ? row[DELAY] : null]);
  const band = { line: { color: tint(colour("delay"), 0.25), width: 8 }, hoverinfo: "skip" };
  return [
    {
      height: 3.2,
      heading: "Position, cm",
      keys: [key("jump in one frame", colour("jump")), key("error against the true path", colour("shown"))],
      traces: [line(readings, ERROR, "error (cm)", colour("shown")), jump],
    },
    { height: 1.5, heading: "Error of attitude, degrees", traces: [line(readings, ANGLE, "error (°)", colour("angle"))] },
    {
      height: 1.7,
      heading: "Delay, ms",
      least: 10,
      keys: [key("thick where predicted past the newest state", colour("delay"))],
      traces: [line(predicted, 1, "", "", band), delay],
    },
  ];
}

// The way down to the viewer, and the way up from whoever moved the entity.
function linkRow(subject, range) {
  const author = subject.authorities.findLast(([time, , client]) => time <= range[1] && client !== null)?.[2];
  const upLink = linkOf(author) ?? linkOf(subject.client);
  const ways = [[linkOf(subject.client) ?? upLink, "down", "shown", "to"], [upLink, "up", "up", "from"]];
  const row = { height: 2.2, heading: "Link, ms one way", keys: [], traces: [] };
  for (const [link, way, hue, preposition] of ways.filter(([link]) => link)) {
    const packets = detailed(link[way].packets, range, (moment) => linkOf(link.client, moment)?.[way].packets);
    const [name, hex] = [`${preposition} ${plain(link.name)}`, colour(hue)];
    const known = packets.filter(([, transit, lost]) => transit !== null || lost);
    const losses = packets.filter(([, , lost]) => lost).map(([time]) => [time, 0]);
    const marker = { symbol: "x-thin", size: 6, line: { color: hex, width: 1.3 } };
    row.keys.push(key(name, hex));
    row.traces.push(
      line(known, 1, `${name} (ms)`, hex),
      line(losses, 1, `lost ${name}`, hex, { mode: "markers", marker, hoverinfo: "skip", cliponaxis: false }),
    );
  }
  row.keys.push("× lost");
  return row.traces.length ? [row] : [];
}

function authorityMarks(subject, [from, to], top) {
  const names = [...new Set(subject.authorities.map(([, name]) => name))];
  const marks = { shapes: [], annotations: [] };
  subject.authorities.forEach(([start, name], index) => {
    const [x0, x1] = [Math.max(start, from), Math.min(subject.authorities[index + 1]?.[0] ?? to, to)];
    if (name === null || x0 >= x1) return;
    const fillcolor = tint(PALETTE[names.indexOf(name) % PALETTE.length], 0.2);
    marks.shapes.push({ type: "rect", x0, x1, y0: 0, y1: top, yref: "paper", fillcolor, line: { color: colour("card"), width: 1 } });
    if (((x1 - x0) / (to - from)) * byId("timeline").clientWidth > 7 * name.length) {
      marks.annotations.push({ x: (x0 + x1) / 2, y: top / 2, yref: "paper", yanchor: "middle", text: plain(name), showarrow: false, font: { color: colour("ink") } });
    }
  });
  return marks;
}

function drawTimeline(subject, range) {
  const authority = { height: 1.05, heading: "Authority", traces: [{ x: [], y: [] }], visible: false };
  const rows = [...motionRows(subject, readingsOf(subject, range)), ...linkRow(subject, range), authority];
  const total = rows.reduce((sum, row) => sum + row.height, 0);
  const { shapes, annotations } = authorityMarks(subject, range, authority.height / total - HEADING);
  const spikes = { spikethickness: 1, spikedash: "solid", spikecolor: colour("muted") };
  const layout = { margin: { l: 48, r: 8, t: 4, b: 24 }, hovermode: "x unified", shapes, annotations };
  layout.xaxis = timeAxis(range, { anchor: `y${rows.length}`, ...spikes });
  let top = 1;
  const traces = rows.flatMap(({ height, heading, keys = [], traces, least = 0, visible = true }, index) => {
    const [suffix, domain] = [index ? index + 1 : "", [Math.max(top - height / total, 0), top - HEADING]];
    const text = [`<b><span style="color:${colour("ink")}">${heading}</span></b>`, ...keys].join("    ");
    annotations.push({ x: 0, xref: "paper", xanchor: "left", y: domain[1], yref: "paper", yanchor: "bottom", text, showarrow: false });
    const peak = traces.flatMap((trace) => trace.y).reduce((peak, value) => Math.max(peak, value), least);
    const scale = { rangemode: "tozero", autorangeoptions: { include: peak * 1.12 }, nticks: Math.round(height) + 2 };
    layout[`yaxis${suffix}`] = axis({ domain, visible, fixedrange: true, ...scale });
    top = domain[0];
    return traces.map((trace) => ({ ...trace, yaxis: `y${suffix}` }));
  });
  for (const { time_s: time } of report.moments.filter((moment) => moment.subject.key === subject.key)) {
    const dotted = { color: tint(colour("jump"), 0.6), width: 1, dash: "dot" };
    shapes.push({ type: "line", x0: time, x1: time, y0: 0, y1: 1 - HEADING, yref: "paper", layer: "below", line: dotted });
  }
  return draw("timeline", traces, layout);
}

