const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const percent = (share) => (share === null ? "–" : `${(100 * share).toFixed(1)}%`);
const count = (number) => number.toLocaleString("en");

// Strings become text nodes, so nothing from the data is ever parsed as markup.
function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function card(item, ...lines) {
  return make("div", { className: "card" },
    item.image ? make("img", { src: item.image, alt: item.id }) : "",
    item.text ? make("div", { className: "text", dir: "auto" }, item.text) : "",
    ...lines.map((line) => make("div", {}, ...line)),
    make("div", { className: "muted id", title: item.id }, `id ${item.id}`));
}

// Shows a list a page at a time.
function paged(items, render, into, more, size) {
  let shown = 0;
  into.replaceChildren();
  more.onclick = () => {
    into.append(...items.slice(shown, (shown += shown ? 4 * size : size)).map(render));
    more.hidden = shown >= items.length;
  };
  more.onclick();
}

function showSuspects(label) {
  byId("filter").value = label;
  const chosen = (name) => label === "" || name === label;
  const items = data.suspects.filter((item) => chosen(item.label));
  const total = data.classes.reduce((sum, row) => sum + chosen(row.class) * row.suspects, 0);
  byId("listed").textContent = items.length < total
    ? `${count(items.length)} of the worst, out of ${count(total)}. suspects.csv has them all.`
    : `${count(total)} suspects, worst first.`;
  const render = (item) => card(item,
    [make("bdi", { className: "given" }, item.label), " → ", make(item.suggested ? "b" : "i", {}, item.suggested || "fits no class")],
    [item.mark.startsWith("reviewed") ? "wrong, by review" : `${Math.min(99, Math.round(100 * item.error_probability))}% likely wrong`]);
  paged(items, render, byId("cards"), byId("more-suspects"), data.suspects[0]?.image ? 24 : 12);
}

function classRow(row) {
  const bar = make("div", { className: "bar" });
  bar.style.width = percent((row.noise_rate ?? 0) / Math.max(0.05, worstFirst[0].noise_rate));
  const link = make("a", { href: "#suspects", onclick: () => showSuspects(row.class) }, row.class);
  const numbers = [count(row.rows), count(row.suspects), percent(row.noise_rate)];
  return make("tr", {}, make("td", {}, link), ...numbers.map((text) => make("td", { className: "number" }, text)), make("td", {}, bar));
}

const worstFirst = [...data.classes].sort((a, b) => (b.noise_rate ?? -1) - (a.noise_rate ?? -1));
paged(worstFirst, classRow, byId("class-rows"), byId("more-classes"), 12);
byId("filter").append(...data.classes.map((row) => new Option(`${row.class.slice(0, 60)} (${count(row.suspects)})`, row.class)));
byId("filter").onchange = (event) => showSuspects(event.target.value);
showSuspects("");
