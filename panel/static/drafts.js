// What is typed into a form stays in this tab until it has been sent, through reloads and restarts.

const PREFIX = "draft:";

const fieldsOf = (form) => [...form.querySelectorAll("textarea, select, input[name=key]")];

export function restoreDrafts() {
  for (const form of document.querySelectorAll("form[method=post][id]")) {
    const draft = JSON.parse(sessionStorage.getItem(PREFIX + form.id));
    // With its key, so that a request which did arrive is not made twice.
    for (const field of draft?.text ? fieldsOf(form) : []) field.value = draft[field.name] ?? field.value;
  }
  document.addEventListener("input", ({ target: { form } }) => {
    if (!form?.querySelector("textarea")) return;
    const draft = Object.fromEntries(fieldsOf(form).map((field) => [field.name, field.value]));
    sessionStorage.setItem(PREFIX + form.id, JSON.stringify(draft));
  });
}

export function forgetDraft(form) {
  sessionStorage.removeItem(PREFIX + form.id);
  form.reset();
}

export function draftedTexts() {
  const drafts = Object.entries(sessionStorage).filter(([name]) => name.startsWith(PREFIX));
  return drafts.map(([, draft]) => JSON.parse(draft).text).filter(Boolean);
}
