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

// A form narrows the table in its section. Each row's markers and its card go with it.
const TESTS = {
  word: (text, value) => (value === "none" ? text === "" : text.split(" ").includes(value)),
  least: (text, value) => Number(text) >= Number(value),
  most: (text, value) => Number(text) <= Number(value),
};
for (const form of all("form.narrow")) {
  const table = form.closest("section").querySelector("table");
  const headings = all("th", table).map((heading) => heading.textContent);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    const fields = all("[data-test]", form).filter((field) => field.value !== "");
    const passes = (row) => fields.every(({ dataset, value }) =>
      TESTS[dataset.test](row.cells[headings.indexOf(dataset.column)].textContent, value));
    const rows = [...table.tBodies[0].rows];
    const shown = new Set(rows.filter(passes).map((row) => row.querySelector("[data-item]").dataset.item));
    for (const part of all("[data-item]")) {
      (part.closest("tr") ?? part).classList.toggle("narrowed", !shown.has(part.dataset.item));
    }
    form.querySelector("output").textContent = `${shown.size} of ${rows.length} shown`;
  });
}
