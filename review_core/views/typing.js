// A rationale is kept in this tab until the server says that it is saved, whatever becomes of the page or the server.

const formsCase = () => rationale()?.closest('[class*="st-key-rationale-"]').className.match(/st-key-rationale-(\w+)/)[1];
const restored = new WeakSet();

function fill(box, text) {
  // React watches the element's own setter, so the prototype's is the one that makes it notice a change.
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(box), "value").set.call(box, text);
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

function keepDraft() {
  const box = rationale();
  if (!box || !restored.has(box)) return;
  const chosen = Object.fromEntries(["verdict", "conduct"].map((name) => [name, options(name).findIndex((o) => o.checked)]));
  if (box.value) sessionStorage.setItem(`draft-${formsCase()}`, JSON.stringify({ text: box.value, ...chosen }));
  else sessionStorage.removeItem(`draft-${formsCase()}`);
}

function restoreDraft() {
  const box = rationale();
  const verdicts = find(`.st-key-verdict-${formsCase()}`) && find(`.st-key-conduct-${formsCase()} [type="radio"]`);
  if (!box || restored.has(box) || !verdicts || !options("verdict").length) return;
  const draft = JSON.parse(sessionStorage.getItem(`draft-${formsCase()}`));
  if (draft && !box.value) {
    fill(box, draft.text);
    for (const name of ["verdict", "conduct"]) options(name)[draft[name]]?.click();
    document.activeElement?.blur();
  }
  restored.add(box);
}

// Where a case cannot be drawn at all, its rationale is shown as text.
function showDraft(place) {
  const episode = new URLSearchParams(location.search).get("id")?.slice(0, 16);
  const draft = !rationale() && JSON.parse(sessionStorage.getItem(`draft-${episode}`));
  if (!draft) return;
  place.className = "notice rationale";
  place.textContent = `Your rationale is not saved. This tab keeps it, and puts it back when the case opens again:\n${draft.text}`;
}

// So is what is typed in any form within a container whose key starts with `kept-`, field by field.

const KEPT_FIELDS = '[class*="st-key-kept-"] :is(textarea, input[type="text"]):not([aria-label="Your name"])';
const keptAs = (box) => `draft-${box.closest('[class*="st-key-kept-"]').className.match(/st-key-kept-([\w-]+)/)[1]}`;
const drawnWith = new WeakMap();

function keepField({ target: box }) {
  if (!drawnWith.has(box)) return;
  const fields = { ...JSON.parse(sessionStorage.getItem(keptAs(box))), [box.ariaLabel]: box.value };
  if (box.value === drawnWith.get(box)) delete fields[box.ariaLabel];
  if (Object.keys(fields).length) sessionStorage.setItem(keptAs(box), JSON.stringify(fields));
  else sessionStorage.removeItem(keptAs(box));
}

function restoreFields() {
  if (!find('[data-test-script-state="notRunning"]')) return;
  for (const box of document.querySelectorAll(KEPT_FIELDS)) {
    if (drawnWith.has(box)) continue;
    const typed = JSON.parse(sessionStorage.getItem(keptAs(box)))?.[box.ariaLabel];
    drawnWith.set(box, box.value);
    if (typed !== undefined && typed !== box.value) fill(box, typed);
  }
}

function overlooksUnsavedEdits(button) {
  const subject = button.closest('[class*="st-key-acts-on-"]')?.className.match(/st-key-acts-on-([\w-]+)/)[1];
  const unsaved = subject && Object.keys(sessionStorage).some((key) => key.startsWith(`draft-${subject}-`));
  return unsaved && !confirm("The draft has edits that are not saved. Take this step without them?");
}

