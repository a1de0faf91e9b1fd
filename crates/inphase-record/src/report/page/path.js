// The true path and the one that was drawn. A recording has no "up", so a path is laid in its own plane.

const minus = (a, b) => a.map((part, index) => part - b[index]);
const dot = (a, b) => a.reduce((sum, part, index) => sum + part * b[index], 0);
const scaled = (vector, factor) => vector.map((part) => part * factor);

// The direction of the longest of some vectors, or zero.
function longest(vectors) {
  const found = vectors.reduce((best, each) => (dot(each, each) > dot(best, best) ? each : best), [0, 0, 0]);
  return scaled(found, 1 / (Math.sqrt(dot(found, found)) || 1));
}

function drawPath(subject, range) {
  const readings = readingsOf(subject, range);
  const pointAt = (row, column) => (row[column] === null ? null : row.slice(column, column + 3));
  const points = readings.flatMap((row) => [pointAt(row, TRUE), pointAt(row, SHOWN)]).filter(Boolean);
  const offsets = points.map((point) => minus(point, points[0]));
  const along = longest(offsets);
  const across = longest(offsets.map((offset) => minus(offset, scaled(along, dot(offset, along)))));
  const trace = (rows, column, name, settings) => {
    const part = (direction) => rows.map((row) => pointAt(row, column)).map((point) => point && dot(minus(point, points[0]), direction));
    const [x, y, customdata] = [part(along), part(across), rows.map((row) => row[0])];
    return { x, y, customdata, name, mode: "lines", hovertemplate: `${name} at %{customdata:.3f} s<extra></extra>`, ...settings };
  };
  const traces = [trace(readings, TRUE, "true", { line: { color: tint(colour("true"), 0.25), width: 5 } })];
  if (subject.is_drawn) traces.push(trace(readings, SHOWN, "drawn", { line: { color: colour("shown"), width: 1.5 } }));
  const times = report.moments.filter((moment) => moment.subject.key === subject.key).map((moment) => moment.time_s);
  const jumps = readings.filter(([time]) => times.some((each) => Math.abs(each - time) < 0.001));
  if (jumps.length) {
    const marker = { color: colour("jump"), size: 8 };
    traces.push(trace(jumps, subject.is_drawn ? SHOWN : TRUE, "jump", { mode: "markers", marker }));
  }
  return draw("path", traces, {
    margin: { l: 56, r: 8, t: 30, b: 28 },
    showlegend: true,
    xaxis: axis({ ticksuffix: " m", zeroline: false }),
    yaxis: axis({ ticksuffix: " m", zeroline: false, scaleanchor: "x" }),
  }, "autosize");
}

