// Appended to a report, to use it as a reader would and tell what came of it.
addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const width = document.documentElement.clientWidth;
  const sortBy = (name) => {
    const heading = all("th").find((heading) => heading.textContent === name);
    heading.querySelector("button").click();
    return all("tbody tr").map((row) => Number(row.cells[heading.cellIndex].textContent));
  };
  const boxes = all(".plot text").map((text) => text.getBoundingClientRect());
  parent.postMessage({
    title: document.title,
    paper: getComputedStyle(document.body).backgroundColor,
    scrollsSideways: document.documentElement.scrollWidth > width,
    textsCutOff: boxes.filter((box) => box.left < 0 || box.right > width).length,
    smallestText: Math.min(...boxes.map((box) => box.height)),
    deadLinks: all("a").filter((link) => !document.querySelector(link.getAttribute("href"))).length,
    addresses: all("[src], [href]")
      .map((element) => element.getAttribute("src") ?? element.getAttribute("href"))
      .filter((address) => !/^(#|data:)/.test(address)),
    images: all("img").map((image) => image.naturalWidth > 0),
    up: sortBy("Power"),
    down: sortBy("Power"),
  }, "*");
});
