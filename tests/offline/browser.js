// Appended to a report, to use it as a reader would and tell what came of it.
addEventListener("load", () => {
  const width = document.documentElement.clientWidth;
  const box = (element) => element.getBoundingClientRect();
  const isShown = (element) => box(element).width > 0;
  const table = document.querySelector("#table table");
  const sortBy = (name) => {
    const heading = all("th", table).find((heading) => heading.textContent === name);
    heading.querySelector("button").click();
    return all("tbody tr", table).map((row) => Number(row.cells[heading.cellIndex].textContent));
  };
  const narrowBy = (column, value) => {
    const field = all("[data-test]").find((field) => field.dataset.column === column);
    const choose = (value) => {
      field.value = value;
      field.dispatchEvent(new Event("input", { bubbles: true }));
    };
    if (!field) return [];
    choose(value);
    const left = [all("tbody tr", table), all(".plot a"), all("article[data-item]")];
    const counts = left.map((parts) => parts.filter(isShown).length);
    choose("");
    return [`${column}=${value}`, counts];
  };
  const overprints = (plot) => {
    const boxes = all("text:not(.level)", plot).map(box);
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    return boxes.some((a, index) => boxes.slice(0, index).some((b) => meet(a, b)));
  };
  // A PNG's width is in its bytes 16 to 19.
  const columns = (image) => {
    const bytes = Uint8Array.from(atob(image.getAttribute("href").split(",")[1]), (c) => c.charCodeAt(0));
    return new DataView(bytes.buffer).getUint32(16);
  };
  const boxes = all(".plot text").map(box);
  const stops = all("a, button, input, select").filter((element) => element.tabIndex >= 0);
  const choices = [["Kind", "Pulse"], ["Flags", "none"], ["Significance", "3"], ["Frequency (Hz)", "1420007000"]];
  parent.postMessage({
    title: document.title,
    paper: getComputedStyle(document.body).backgroundColor,
    scrollsSideways: document.documentElement.scrollWidth > width,
    textsCutOff: boxes.filter((box) => box.left < 0 || box.right > width).length,
    textsOverprinted: all(".plot").filter(overprints).length,
    smallestText: Math.min(...boxes.map((box) => box.height)),
    shrunkWaterfalls: all(".plot image").filter((image) => isShown(image) && box(image).width < columns(image)).length,
    deadLinks: all("a").filter((link) => !document.querySelector(link.getAttribute("href"))).length,
    cardsWithNoWayBack: all("article[data-item]").filter((card) => {
      const row = document.querySelector(card.querySelector("h3 a").getAttribute("href"));
      return row.getAttribute("href") !== `#${card.id}`;
    }).length,
    smallestLink: Math.min(...all("main a").map((link) => Math.min(box(link).width, box(link).height))),
    firstStopLeadsToTable: document.querySelector(stops[0].getAttribute("href")).contains(table),
    markersInTabOrder: stops.filter((element) => element.closest(".plot")).length,
    columnsInView: all("th", table).filter((heading) => box(heading).right <= width).map((th) => th.textContent),
    addresses: all("[src], [href]")
      .map((element) => element.getAttribute("src") ?? element.getAttribute("href"))
      .filter((address) => !/^(#|data:)/.test(address)),
    images: all("img").map((image) => image.naturalWidth > 0),
    narrowed: Object.fromEntries(choices.map(([column, value]) => narrowBy(column, value))),
    sortedTexts: ["0.39 s", "10 s", "0.090 s", "-2 s", "0.97 s"].sort(compareText),
    up: sortBy("Power"),
    down: sortBy("Power"),
  }, "*");
});
