// What Streamlit cannot do from the server: follow links without a reload, take keys, move focus, and scroll.

const find = (selector) => document.querySelector(selector);
const rationale = () => find('[class*="st-key-rationale-"] textarea');

function writeRationale() {
  const box = rationale();
  box?.focus();
  box?.setSelectionRange(box.value.length, box.value.length);
  return box;
}

function takeFinding() {
  const box = writeRationale();
  const sentence = find("[data-sentence]")?.dataset.sentence;
  if (!box || !sentence || box.value.includes(sentence)) return;
  // insertText goes through React's change handler and the undo stack, as typing does.
  document.execCommand("insertText", false, (box.value ? " " : "") + sentence + " ");
}

function press(name) {
  const button = find(`[class*="st-key-${name}"] button`);
  if (!button) return;
  // Leaving the field hands its text to the form, which must happen before the form is sent.
  document.activeElement?.blur();
  setTimeout(() => button.click());
}

const options = (name) => [...document.querySelectorAll(`[class*="st-key-${name}-"] input[type="radio"]`)];

function nextConduct() {
  const all = options("conduct");
  all[(all.findIndex((option) => option.checked) + 1) % all.length]?.click();
}

const ACTIONS = {
  e: writeRationale,
  a: writeRationale,
  f: takeFinding,
  o: nextConduct,
  n: () => press("skip"),
  b: () => press("back"),
  s: () => press("start"),
  "/": () => find(".st-key-filter-q input")?.focus(),
};

function actionFor(key) {
  const verdict = /^[1-9]$/.test(key) && options("verdict")[key - 1];
  if (verdict) return () => (verdict.click(), writeRationale());
  const link = /^[a-z]$/.test(key) && find(`a[data-key="${key}"]`);
  return link ? () => link.click() : ACTIONS[key];
}

function onKey(event) {
  if (event.isComposing) return;
  const typing = event.target.matches?.('textarea, select, input:not([type="radio"], [type="checkbox"])');
  let action;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) action = rationale() && (() => press("save"));
  else if (event.key === "Escape" && typing) event.target.blur();
  else if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey) action = actionFor(event.key.toLowerCase());
  if (!action) return;
  event.preventDefault();
  event.stopPropagation();
  // A held key repeats, and its repeats would land on the next case.
  if (!event.repeat) action();
}

function onClick(event, follow) {
  if (event.target.closest?.("[data-sentence]")) return takeFinding();
  const link = event.target.closest?.("a[data-go]");
  if (!link || event.button || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(link.getAttribute("href"));
  find('[data-testid="stMain"]')?.scrollTo(0, 0);
}

function reveal(element) {
  const pane = element.closest(".scrolls");
  if (!pane) return;
  const mark = element.querySelector("mark.claim, mark.payload");
  const target = mark && element.offsetHeight > pane.clientHeight ? mark : element;
  const [outer, inner] = [pane.getBoundingClientRect(), target.getBoundingClientRect()];
  if (inner.bottom > outer.bottom || inner.top < outer.top) pane.scrollTop += inner.top - outer.top - 60;
}

function onChange() {
  for (const element of document.querySelectorAll("[data-reveal]")) {
    element.removeAttribute("data-reveal");
    // Messages off screen have only estimated heights until scrolled to, so the second pass corrects the first.
    reveal(element);
    setTimeout(() => reveal(element), 80);
  }
  for (const element of document.querySelectorAll("[data-focus]")) {
    find(`[class*="st-key-${element.dataset.focus}"] :is(textarea, input)`)?.focus();
    element.removeAttribute("data-focus");
  }
}

export default function ({ data, setTriggerValue }) {
  if (data.reviewer) {
    document.cookie = `${data.cookie}=${data.reviewer}; path=/; max-age=31536000; samesite=strict`;
  }
  if (!window.litmus) {
    document.addEventListener("keydown", onKey, true);
    document.addEventListener("click", (event) => onClick(event, window.litmus.follow));
    new MutationObserver(onChange).observe(document.body, { childList: true, subtree: true });
    onChange();
  }
  window.litmus = { follow: (href) => setTriggerValue("go", href) };
}
