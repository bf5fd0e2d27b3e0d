const names = data.classes.map((row) => row.class);
const sheet = new Map(data.sheet);
const storageKey = `noisecli ${sheet.get("sample_key")[0]} ${sheet.get("sample_key").at(-1)}`;
let answers = data.review.map((item) => item.true_label);
let unsaved = false;

// A browser may refuse storage to a local file. The warning on leaving then guards the answers.
function withStorage(action) {
  try { action(localStorage); } catch { /* nothing is kept between visits */ }
}
withStorage((storage) => {
  const stored = JSON.parse(storage.getItem(storageKey));
  answers = answers.map((answer, row) => answer || stored?.[row] || "");
});
let current = Math.max(0, answers.indexOf(""));

function show(row) {
  current = Math.min(Math.max(row, 0), answers.length - 1);
  const item = data.review[current];
  byId("question").replaceChildren(card(item,
    ["Labelled ", make("b", {}, item.label), ". Is that right?"],
    answers[current] ? ["Your answer: ", make("b", {}, answers[current])] : []));
  byId("progress").textContent = `Row ${current + 1} of ${answers.length}; ${answers.filter(Boolean).length} answered.`;
}

function answer(text) {
  answers[current] = text;
  unsaved = true;
  withStorage((storage) => storage.setItem(storageKey, JSON.stringify(answers)));
  show(current + 1);
}

function save() {
  const cells = new Map(data.cells);
  sheet.set("true_label", answers.map((text) => cells.get(text) ?? text));
  const rows = [[...sheet.keys()], ...answers.map((_, row) => [...sheet.values()].map((column) => column[row]))];
  const text = rows.map((row) => row.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(",") + "\n").join("");
  make("a", { href: URL.createObjectURL(new Blob([text], { type: "text/csv" })), download: "review.csv" }).click();
  unsaved = false;
}

// Classes that are digits take their own keys.
const digits = names.every((name) => /^\d$/.test(name));
const choices = [
  ["y", "The label is right", () => answer(data.review[current].label)],
  ["u", "Unsure", () => answer(data.unsure)],
  ["n", "None of these", () => answer(data.noClass)],
  ...(names.length <= 10 ? names.map((name, index) => [digits ? name : `${(index + 1) % 10}`, name, () => answer(name)]) : []),
];
byId("choices").append(...choices.map(([key, text, onclick]) => make("button", { onclick }, make("kbd", {}, key.toUpperCase()), " ", text)));
byId("names").append(...names.map((name) => new Option("", name)));
const keys = new Map([
  ...choices.map(([key, , action]) => [key, action]),
  ["arrowleft", (byId("back").onclick = () => show(current - 1))],
  ["arrowright", (byId("skip").onclick = () => show(current + 1))],
  ["s", (byId("save").onclick = save)],
  ["/", () => byId("search").focus()],
]);

byId("search").oninput = (event) => event.target.setCustomValidity("");
byId("search").onkeydown = ({ key, target }) => {
  if (key === "Escape") target.blur();
  if (key !== "Enter" || !target.value) return;
  const typed = target.value.toLowerCase();
  const tests = [(name) => name === target.value, (name) => name.toLowerCase().startsWith(typed), (name) => name.toLowerCase().includes(typed)];
  const matches = tests.map((test) => names.filter(test)).find((found) => found.length) ?? [];
  target.setCustomValidity(matches.length === 1 ? "" : `${matches.length} classes match.`);
  if (!target.reportValidity()) return;
  target.value = "";
  target.blur();
  answer(matches[0]);
};

document.onkeydown = (event) => {
  const action = keys.get(event.key.toLowerCase());
  const inView = byId("question").getBoundingClientRect().top < innerHeight;
  if (!action || !inView || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  event.preventDefault();
  action();
};
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
show(current);
