
// A hidden page asks for nothing. A section that has not changed stays as it is, with any selection in it.
const UPDATE_MS = 2000;
const sources = new WeakMap(all("header, main > *").map((part) => [part, part.outerHTML]));
async function update() {
  const reply = await fetch("/");
  if (!reply.ok) throw new Error(reply.statusText);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  const [parts, freshParts] = [document, fresh].map((page) => all("header, main > *", page));
  for (const [index, part] of freshParts.entries()) {
    if (sources.get(parts[index]) === part.outerHTML) continue;
    sources.set(part, part.outerHTML);
    if (parts[index]) parts[index].replaceWith(part);
    else document.querySelector("main").append(part);
  }
  parts.slice(freshParts.length).forEach((part) => part.remove());
  document.title = fresh.title;
  document.body.classList.remove("idle");
}
function idle() {
  const standing = document.querySelector(".verdict");
  standing.querySelector("h2").textContent = "This task has stopped. The next will show here, or choose Show graphics again.";
  sources.delete(standing);
  document.body.classList.add("idle");
}
(async () => {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, UPDATE_MS));
    if (!document.hidden) await update().catch(idle);
  }
})();
