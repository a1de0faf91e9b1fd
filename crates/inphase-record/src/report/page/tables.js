// The lists below the plots.

const ROWS_AT_FIRST = 10;
const ROWS_ADDED = 200;

// Each column is a heading, a function from an entry to its cell, and whether it holds numbers.
function fillTable(id, entries, whenEmpty, columns, choose) {
  if (!entries.length) return byId(id).append(element("p", { className: "empty" }, whenEmpty));
  const cells = (tag, content) => columns.map((column) => element(tag, { className: column[2] ? "number" : "" }, content(column)));
  const body = element("tbody");
  const more = element("button", { onclick: () => addRows(ROWS_ADDED) });
  function addRows(count) {
    for (const entry of entries.slice(body.rows.length, body.rows.length + count)) {
      const row = element("tr", {}, ...cells("td", ([, cell]) => cell(entry)));
      if (choose) Object.assign(row, { tabIndex: 0, onclick: () => choose(entry), onkeydown: (event) => event.key === "Enter" && row.click() });
      body.append(row);
    }
    more.textContent = `Show more (${entries.length - body.rows.length} left)`;
    more.hidden = body.rows.length === entries.length;
  }
  addRows(ROWS_AT_FIRST);
  const head = element("thead", {}, element("tr", {}, ...cells("th", ([heading]) => heading)));
  byId(id).append(element("table", {}, head, body), more);
}

const values = (pairs) => element("div", { className: "values" }, ...pairs.flat().map((text) => element("span", {}, text)));

function changes({ fields, more_fields: more }) {
  const pairs = fields.map(({ name, predicted, actual }) => [name, `${predicted} → ${actual}`]);
  return values(more ? [...pairs, ["…", `${more} more`]] : pairs);
}

// A property's key or value. Its frame tells an empty text, or one that is a dash, from no value.
const datum = (text) => (text === null ? "–" : element("span", { className: "datum" }, text));

function fillProperties(whenAndWhere, showEntry) {
  const which = [["Property", (row) => row.property], ["Key or index", (row) => datum(row.key)]];
  fillTable("property-changes", report.property_changes, "No property changed in this time.", [
    ...whenAndWhere,
    ...which,
    ["Before", (row) => datum(row.before)],
    ["After", (row) => datum(row.after)],
  ], showEntry);
  fillTable("first-values", report.first_values, "No property had a value yet.", [
    ...whenAndWhere.slice(1),
    ...which,
    ["Value", (row) => datum(row.after)],
  ]);
  for (const id of ["property-changes", "first-values"]) {
    byId(id).closest("section").hidden = !report.property_changes.length && !report.first_values.length;
  }
}

function fillTables(showEntry, showSubject) {
  const whenAndWhere = [
    ["Time", (entry) => clock(entry.time_s), true],
    ["Entity", (entry) => entry.entity ?? "–"],
    ["Peer", (entry) => entry.peer],
  ];
  fillTable("corrections", report.corrections, "No prediction was corrected on a recorded client.", [
    ...whenAndWhere,
    ["Tick", ({ what }) => `${what.tick}`, true],
    ["Error, cm", ({ what }) => figure(what.error_m * 100), true],
    ["Fields: predicted → server", ({ what }) => changes(what)],
    ["Server's Debug data", ({ what }) => (what.notes.length ? values(what.notes.map(({ tick, text }) => [`${tick}`, text])) : "–")],
  ], showEntry);
  fillTable("events", report.events, "No entity changed hands, and nothing else was reported.", [
    ...whenAndWhere,
    ["Event", ({ what }) => what.title],
    ["Detail", ({ what }) => what.detail],
  ], showEntry);
  fillProperties(whenAndWhere, showEntry);
  fillTable("entities", report.subjects, "No entity with motion was recorded in this time.", [
    ["Entity", (subject) => subject.entity],
    ["Peer", (subject) => `${subject.peer} (${subject.is_drawn ? "frames" : "states"})`],
    ["Largest jump, cm", (subject) => figure(subject.jump_max_cm), true],
    ["Mean error, cm", (subject) => figure(subject.error_mean_cm), true],
    ["Largest error, cm", (subject) => figure(subject.error_max_cm), true],
    ["Mean delay, ms", (subject) => figure(subject.delay_mean_ms), true],
    ["kbit/s", (subject) => figure(subject.kbit_per_s), true],
  ], showSubject);
  const direction = (way) => [
    [`Datagrams ${way}`, (link) => `${link[way].count}`, true],
    ["Lost, %", (link) => figure(link[way].count ? (100 * link[way].lost) / link[way].count : null), true],
    ["Slowest, ms", (link) => figure(link[way].transit_max_ms), true],
  ];
  fillTable("links", report.links, "No datagram was recorded in this time.", [
    ["Client", (link) => link.name],
    ["Id", (link) => `${link.client}`, true],
    ...direction("up"),
    ...direction("down"),
  ]);
}

