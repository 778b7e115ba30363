const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Text sorts by its words, and by the value of each number in it: 0.090 comes before 0.39.
function compareText(a, b) {
  const parts = (text) => text.split(/((?:(?<!\w)-)?\d+(?:\.\d+)?(?:e[+-]?\d+)?)/);
  const [ours, theirs] = [parts(a), parts(b)];
  for (const [index, part] of ours.entries()) {
    if (index === theirs.length) return 1;
    const order = index % 2 ? part - theirs[index] : part.localeCompare(theirs[index], "en");
    if (order) return order;
  }
  return ours.length - theirs.length;
}

// A click on a heading sorts its table, and another click reverses the order.
for (const heading of all("th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const order = heading.classList.contains("number")
      ? (a, b) => text(a) - text(b)
      : (a, b) => compareText(text(a), text(b));
    for (const row of [...body.rows].sort((a, b) => sign * order(a, b))) body.append(row);
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  });
}

// A form narrows the table in its section. Each row's markers and its card go with it. The form's
// template holds the rows that the table has no room for, so that they are counted too.
const TESTS = {
  word: (text, value) => (value === "none" ? text === "" : ` ${text} `.includes(` ${value} `)),
  least: (text, value) => Number(text) >= Number(value),
  most: (text, value) => Number(text) <= Number(value),
};
for (const form of all("form.narrow")) {
  const table = form.closest("section").querySelector("table");
  const headings = all("th", table).map((heading) => heading.textContent);
  const lines = form.querySelector("template").content.textContent.split("\n").slice(0, -1);
  const unlisted = lines.map((line) => line.split("\t"));
  const narrow = () => {
    const fields = all("[data-test]", form).filter((field) => field.value !== "");
    const passes = (texts) => fields.every(({ dataset, value }) =>
      TESTS[dataset.test](texts[headings.indexOf(dataset.column)] ?? "", value));
    const rows = [...table.tBodies[0].rows];
    const passing = rows.filter((row) => passes([...row.cells].map((cell) => cell.textContent)));
    const shown = new Set(passing.map((row) => row.querySelector("[data-item]").dataset.item));
    for (const part of all("[data-item]")) {
      (part.closest("tr") ?? part).classList.toggle("narrowed", !shown.has(part.dataset.item));
    }
    const more = unlisted.filter(passes).length;
    const count = `${shown.size + more} of ${rows.length + unlisted.length}`;
    const words = more ? `${count} match, and ${more} of those are only in candidates.csv` : `${count} shown`;
    form.querySelector("output").textContent = fields.length ? words : "";
  };
  // A link to something that is narrowed away clears the form, so that it can be seen.
  const reveal = (hash) => {
    const target = document.getElementById(hash.slice(1));
    if (!target?.closest(".narrowed")) return;
    form.reset();
    narrow();
    target.scrollIntoView();
  };
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", narrow);
  // After Back the browser fills the form in again, just after this event and with no event of its own.
  addEventListener("pageshow", () => setTimeout(narrow));
  addEventListener("hashchange", () => reveal(location.hash));
  addEventListener("click", ({ target }) => reveal(target.closest("a")?.getAttribute("href") ?? ""));
}

// A phone draws no scroll bar, so a table that is wider than the screen says so.
for (const box of all(".scroll")) {
  const hint = Object.assign(document.createElement("p"), { className: "hint" });
  hint.textContent = "The table scrolls sideways \u2192";
  box.before(hint);
  const update = () => (hint.hidden = box.scrollWidth <= box.clientWidth);
  update();
  addEventListener("resize", update);
}
