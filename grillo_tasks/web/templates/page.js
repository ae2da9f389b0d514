// A part with data-live is fetched again from that address, until it comes back without one.
async function follow() {
  const part = document.querySelector("[data-live]");
  if (!part) return;
  try {
    const answer = await fetch(part.dataset.live);
    if (!answer.ok) throw new Error(answer.statusText);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById(part.id);
    if (!fresh.isEqualNode(part)) part.replaceWith(fresh);
  } catch {
    part.querySelector(".offline").hidden = false;
  }
  setTimeout(follow, 1000);
}
setTimeout(follow, 300);

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
