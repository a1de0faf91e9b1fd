// The report's data, and how it is put into words. Names from a recording only ever become text nodes, or go
// through `plain` on their way into a plot.

const byId = (id) => document.getElementById(id);
const [title, report] = JSON.parse(byId("data").textContent);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// plotly.js reads tags and entities in its labels.
const plain = (name) => name.replace(/[&<>%$]/g, (character) => `&#${character.charCodeAt(0)};`);

function figure(value) {
  if (value === null) return "–";
  const size = Math.abs(value);
  return value.toFixed(size >= 100 ? 0 : size >= 10 ? 1 : 2);
}

function clock(seconds) {
  if (report.to_s < 600) return `${seconds.toFixed(2)} s`;
  return `${seconds.toFixed(2)} s (${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s)`;
}

const counted = (count, one, many) => `${count} ${count === 1 ? one : many}`;
const subjectName = (subject) => `${subject.entity}, as ${subject.peer} ${subject.is_drawn ? "drew" : "knew"} it`;

