// A click on a heading sorts its table, and another click reverses the order.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const order = heading.classList.contains("number")
      ? (a, b) => text(a) - text(b)
      : (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
    for (const row of [...body.rows].sort((a, b) => sign * order(a, b))) body.append(row);
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  });
}
