// The page works without this. With it, buttons and refreshes change the page in place, so nothing jumps.
const REST_MS = 1000;
const NOTICE_MS = 6000;

const main = document.querySelector("main");
const notice = document.getElementById("notice");
const offline = document.getElementById("offline");
const buttons = () => [...main.querySelectorAll("form[data-in-place] button")];

let newestRequest = 0;
let posting = false;
let refreshTimer, noticeTimer;

// Make `old` equal to `fresh`, keeping each node that can be kept, and with it the focus and the scroll.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) return void (old.data = fresh.data);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || name === "aria-disabled") continue; // These two are the browser's own state.
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  const idOf = (node) => node.getAttribute?.("id");
  const left = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    // A node with an id is looked for further on. One without must be the next in line.
    const candidates = idOf(child) ? left : left.slice(0, 1);
    const place = candidates.findIndex((node) => node.nodeName === child.nodeName && idOf(node) === idOf(child));
    if (place < 0) {
      old.insertBefore(child, left[0] ?? null);
    } else {
      left.splice(0, place).forEach((node) => node.remove());
      morph(left.shift(), child);
    }
  }
  left.forEach((node) => node.remove());
}

// What a click on this button would do, and where the click would have to be.
function meaning(button) {
  const { x, y } = button.getBoundingClientRect();
  const fields = [...button.form.querySelectorAll("[type=hidden]:not([name=back])")].map((field) => field.value);
  return JSON.stringify([button.form.getAttribute("action"), fields, button.disabled, Math.round(x), Math.round(y)]);
}

// A button that has just appeared, moved or changed rests for a moment: a click on it was meant for something else.
function show(fresh) {
  const before = new Map(buttons().map((button) => [button, meaning(button)]));
  morph(main, fresh.querySelector("main"));
  document.title = fresh.title;
  for (const button of buttons().filter((button) => before.get(button) !== meaning(button))) {
    button.ariaDisabled = "true";
    clearTimeout(button.restTimer);
    button.restTimer = setTimeout(() => (button.ariaDisabled = null), REST_MS);
  }
}

function tell(words, lasting = false) {
  notice.textContent = words;
  clearTimeout(noticeTimer);
  if (!lasting) noticeTimer = setTimeout(() => (notice.textContent = ""), NOTICE_MS);
}

function setAddress(href) {
  const url = new URL(href);
  url.searchParams.delete("notice");
  history.replaceState(null, "", url);
}

async function ask(url, options) {
  const answer = await fetch(url, options);
  if (answer.status === 401) location.reload(); // The session is over, and this leads to the sign-in form.
  return [answer, new DOMParser().parseFromString(await answer.text(), "text/html")];
}

function planRefresh(atLeastMs = 0) {
  clearTimeout(refreshTimer);
  if (main.dataset.refresh) refreshTimer = setTimeout(refresh, Math.max(1000 * main.dataset.refresh, atLeastMs));
}

async function refresh() {
  if (document.hidden || posting) return;
  const [request, began] = [++newestRequest, performance.now()];
  try {
    const [answer, fresh] = await ask(location.href, { headers: { "X-Refresh": "true" } });
    offline.hidden = answer.ok;
    const pressed = main.querySelector(":active");
    if (answer.ok && request === newestRequest && !pressed) show(fresh);
  } catch {
    offline.hidden = false;
  }
  planRefresh(Math.min(5 * (performance.now() - began), 30_000)); // A slow page is asked for less often.
}

async function post(form) {
  const enabled = buttons().filter((button) => !button.ariaDisabled);
  const body = new URLSearchParams(new FormData(form));
  posting = true;
  newestRequest++;
  enabled.forEach((button) => (button.ariaDisabled = "true"));
  const answered = await ask(form.getAttribute("action"), { method: "POST", body }).catch(() => null);
  enabled.forEach((button) => (button.ariaDisabled = null));
  posting = false;
  const [answer, fresh] = answered ?? [];
  if (!answer?.ok) {
    const refusal = fresh?.querySelector("[role=alert]")?.textContent;
    tell(refusal ?? "Grillo did not answer. Reload the page to see whether that was done.", true);
  } else if (new URL(answer.url).pathname !== location.pathname) {
    location.assign(answer.url);
  } else {
    setAddress(answer.url);
    show(fresh);
    form.reset();
    form.closest("details[data-editor]")?.removeAttribute("open");
    tell(fresh.getElementById("notice").textContent);
  }
  planRefresh();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!("inPlace" in form.dataset)) return;
  event.preventDefault();
  if (posting || event.submitter?.ariaDisabled) return;
  if (!form.dataset.confirm || confirm(form.dataset.confirm)) post(form);
});
document.addEventListener("visibilitychange", () => main.dataset.refresh && refresh());
notice.addEventListener("click", () => tell(""));

setAddress(location.href);
tell(notice.textContent);
planRefresh();
