// What all plots share: colours, axes, and the rows of a span of time.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const PALETTE = ["#2563eb", "#0d9488", "#d97706", "#8b5cf6", "#db2777", "#65a30d", "#0891b2", "#b45309"];

function tint(hex, opacity) {
  const parts = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  return `rgba(${parts}, ${opacity})`;
}

const axis = (settings) => ({
  gridcolor: colour("rule"),
  zerolinecolor: colour("rule"),
  linecolor: colour("rule"),
  exponentformat: "none",
  ...settings,
});

const timeAxis = (range, settings) => axis({ range: [...range], ticksuffix: " s", hoverformat: ".3f", ...settings });

function draw(id, traces, layout, doubleClick = false) {
  const common = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("rule"), font: { color: colour("ink") }, namelength: -1 },
    separators: ".",
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    showlegend: false,
  };
  const config = { displayModeBar: false, responsive: true, showTips: false, doubleClick };
  return Plotly.react(id, traces, { ...common, ...layout }, config);
}

function line(rows, column, name, hex, settings) {
  const [x, y] = [rows.map((row) => row[0]), rows.map((row) => row[column])];
  return { x, y, name, mode: "lines", line: { color: hex, width: 1.5 }, yhoverformat: ".2f", ...settings };
}

// The rows of a range and one to either side, so that lines run to the edges.
function within(rows, [from, to]) {
  return rows.filter((_, index) => (rows[index + 1] ?? rows[index])[0] >= from && (rows[index - 1] ?? rows[index])[0] <= to);
}

// Puts each moment's close-up, where `rowsOf` finds one, in place of the coarser rows of that time.
function detailed(rows, range, rowsOf) {
  for (const moment of report.moments) {
    const closeUp = rowsOf(moment);
    if (closeUp) {
      rows = [...rows.filter(([time]) => time < moment.from_s), ...closeUp, ...rows.filter(([time]) => time > moment.to_s)];
    }
  }
  return within(rows, range);
}

const readingsOf = (subject, range) =>
  detailed(subject.readings, range, (moment) => moment.subject.key === subject.key && moment.subject.readings);

const linkOf = (client, holder = report) => holder.links.find((link) => link.client === client);

function drawOverview(range) {
  const whole = [report.from_s, report.to_s];
  // Jumps span many orders of size, and those under a millimetre are all alike.
  const rows = report.overview.map(([time, jump]) => [time, Math.max(jump, 0.1)]);
  const peak = rows.reduce((peak, row) => Math.max(peak, row[1]), 2);
  const tickvals = [0.1, 1, 10, 100, 1e3, 1e4, 1e5];
  // Moments too near each other for a number each share a label.
  const annotations = [];
  report.moments.forEach(({ time_s: x }, index) => {
    const near = annotations.find((label) => Math.abs(label.x - x) < (whole[1] - whole[0]) / 50);
    const font = { color: colour("jump"), weight: 700 };
    if (near) near.text += `, ${index + 1}`;
    else annotations.push({ x, y: 1, yref: "paper", yanchor: "bottom", text: `${index + 1}`, showarrow: false, font });
  });
  const isZoomed = range[0] > whole[0] || range[1] < whole[1];
  const shade = { type: "rect", x0: range[0], x1: range[1], y0: 0, y1: 1, yref: "paper", line: { color: colour("shown"), width: 1 }, fillcolor: tint(colour("shown"), 0.1) };
  const trace = line(rows, 1, "jump (cm)", colour("jump"), { fill: "tozeroy", fillcolor: tint(colour("jump"), 0.15) });
  trace.line.width = 1;
  return draw("overview", [trace], {
    margin: { l: 48, r: 8, t: 18, b: 20 },
    xaxis: timeAxis(whole),
    yaxis: axis({
      type: "log", range: [-1, Math.log10(peak) + 0.1], fixedrange: true, tickvals, tickfont: { size: 10 },
      ticktext: ["", "1 cm", peak < 300 ? "10 cm" : "", "1 m", "", "100 m", ""],
    }),
    annotations,
    shapes: isZoomed ? [shade] : [],
  });
}

function drawBandwidth(subject, range) {
  const busiest = report.subjects
    .filter((each) => each.peer === subject.peer && each.bandwidth.length)
    .sort((a, b) => (b === subject) - (a === subject) || b.kbit_per_s - a.kbit_per_s)
    .slice(0, PALETTE.length);
  const traces = busiest.map((each, index) => line(each.bandwidth, 1, plain(each.entity), PALETTE[index]));
  const link = linkOf(subject.client);
  for (const [way, dash] of link ? [["down", "solid"], ["up", "dot"]] : []) {
    // The first and last points cover only part of their time.
    const rows = link[way].bandwidth.slice(1, -1);
    traces.push(line(rows, 1, `all datagrams ${way}`, "", { line: { color: colour("muted"), width: 1, dash } }));
  }
  byId("bandwidth-peer").textContent = `States sent and received by ${subject.peer}`;
  const shade = { type: "rect", x0: range[0], x1: range[1], y0: 0, y1: 1, yref: "paper", line: { width: 0 }, layer: "below", fillcolor: tint(colour("shown"), 0.06) };
  return draw("bandwidth", traces, {
    margin: { l: 56, r: 8, t: 30, b: 28 },
    showlegend: true,
    hovermode: "x unified",
    xaxis: timeAxis([report.from_s, report.to_s]),
    yaxis: axis({ title: { text: "kbit/s" }, rangemode: "tozero" }),
    shapes: [shade],
  }, "reset");
}

