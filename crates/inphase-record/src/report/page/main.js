// What is being looked at, and the controls that change it.

const WHOLE = [report.from_s, report.to_s];
// An entry of a table is shown with this many seconds to either side.
const AROUND_ENTRY_S = 2;
const subjectWith = (wanted) => report.subjects.find((subject) => subject.key === wanted);
let view = { subject: report.subjects[0], range: WHOLE };

function show({ subject = view.subject, range = view.range, moment }) {
  const clamped = [Math.max(range[0], WHOLE[0]), Math.min(range[1], WHOLE[1])];
  view = { subject, range: clamped[0] < clamped[1] ? clamped : WHOLE, moment };
  byId("range").textContent = `${clock(view.range[0])} to ${clock(view.range[1])}`;
  document.querySelectorAll(".moment").forEach((card, index) => (card.ariaPressed = report.moments[index] === moment));
  if (!subject) return drawOverview(view.range);
  byId("subject").value = subject.key;
  return Promise.all([drawOverview(view.range), ...[drawTimeline, drawPath, drawBandwidth].map((plot) => plot(subject, view.range))]);
}

const showMoment = (moment) => show({ subject: subjectWith(moment.subject.key), range: [moment.from_s, moment.to_s], moment });

function goTo(place) {
  show(place);
  byId("overview").closest("section").scrollIntoView({ behavior: "smooth" });
}

function momentCard(moment, index) {
  const span = (className, ...content) => element("span", { className }, ...content);
  const card = element("button", { className: "moment", onclick: () => showMoment(moment) },
    span("rank", `${index + 1}`),
    span("headline", moment.headline),
    span("hint", `on ${moment.subject.peer}, at ${clock(moment.time_s)}`),
    span("", span("cause", `${moment.cause}. `), moment.explanation));
  return element("li", {}, card);
}

function fillPage() {
  document.title = `${title} – inphase`;
  byId("title").textContent = title;
  const created = report.created_unix_s && new Date(report.created_unix_s * 1000);
  byId("facts").textContent = [
    report.game,
    `${figure(report.to_s - report.from_s)} s`,
    counted(report.entity_count, "entity", "entities"),
    report.peers.length > 4 ? `${report.peers.length} peers` : report.peers.join(", "),
    created && created.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
  ].filter(Boolean).join("  ·  ");
  byId("notices").append(...report.notices.map((notice) => element("p", { className: "notice" }, notice)));
  byId("moments").append(...report.moments.map(momentCard));
  if (!report.moments.length) byId("moments").append(element("li", { className: "card" }, "Nothing jumped by as much as a centimetre."));
  byId("subject").append(...report.subjects.map((subject) => element("option", { value: subject.key }, subjectName(subject))));
  fillTables(
    (entry) => goTo({ subject: subjectWith(entry.subject), range: [entry.time_s - AROUND_ENTRY_S, entry.time_s + AROUND_ENTRY_S] }),
    (subject) => goTo({ subject, range: WHOLE }),
  );
}

function connectControls() {
  byId("subject").onchange = (event) => show({ subject: subjectWith(event.target.value) });
  byId("whole").onclick = () => show({ range: WHOLE });
  byId("zoom-out").onclick = () => show({ range: [2 * view.range[0] - view.range[1], 2 * view.range[1] - view.range[0]] });
  for (const plot of document.querySelectorAll("#overview.js-plotly-plot, #timeline.js-plotly-plot")) {
    plot.on("plotly_doubleclick", () => show({ range: WHOLE }));
    plot.on("plotly_relayout", (change) => {
      if (Object.keys(change).some((name) => name.startsWith("xaxis.range"))) show({ range: plot.layout.xaxis.range });
    });
  }
  matchMedia("(prefers-color-scheme: dark)").onchange = () => show(view);
}

fillPage();
await (report.moments.length ? showMoment(report.moments[0]) : show({}));
connectControls();
document.querySelector("main").ariaBusy = false;
