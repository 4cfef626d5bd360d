"use strict";
// The URL's fragment is the only state: `#ID`, or filters with an optional target, as in `#rule=RS-005&at=ID`.
const CARDS_OF_A_KIND = 5;
const SHORT_LIST = 25;

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
// Nearly every card names the contract's file, so a search leaves that out.
const files = [...new Set(all(".file").map((file) => file.textContent))].sort((a, b) => b.length - a.length);
const wordsOf = (parts) =>
  files.reduce((text, file) => text.replaceAll(file, ""), parts.map((part) => part.textContent).join(" ")).toLowerCase();
const number = (count) => count.toLocaleString("en");
const apiOf = (element) => element.closest("[data-api]")?.dataset.api ?? "";
const placeOf = (element, operation = element.dataset.operation) => `${apiOf(element)} ${operation}`;
const operationsOf = (row) =>
  (row.querySelector(".reached") ? all("[data-operation]", row) : [row]).map((part) => part.dataset.operation);
const add = (counts, key) => counts.set(key, (counts.get(key) ?? 0) + 1);

const section = document.getElementById("findings");
const form = document.getElementById("filters");
const FIELDS = ["rule", "operation", "text", "api"].filter((name) => form?.elements[name]);
const notice = document.getElementById("notice");
const printedFilter = document.getElementById("printed-filter");
const chips = all("[name=verdict]");
const operationLinks = all("a[data-operation]");
const groups = all(".group").map((element) => ({
  element,
  verdict: element.dataset.verdict,
  text: wordsOf(all("h3, .lead b", element)),
  more: element.querySelector(".more"),
  isUnfolded: false,
  cards: all(".card", element).map((card) => ({
    element: card,
    // A doubt's summary names some of its places, which must not match on behalf of the others.
    text: `${card.id} ${card.dataset.rule} `.toLowerCase() + wordsOf(all(
      element.dataset.verdict === "unverified" ? ".severity, .why, dd:not(.step)" : ".severity, .what, dd, .pointer", card)),
    places: all(".places", card).map((element) => ({ element, text: element.textContent })),
    matches: card.querySelector(".matches"),
    rows: all("li", card).map((row) => ({ element: row, text: wordsOf([row]), operations: operationsOf(row) })),
  })),
}));
const total = all(".findings li").length;

function readFragment() {
  const fragment = location.hash.slice(1);
  return new URLSearchParams(fragment.includes("=") ? fragment : `at=${fragment}`);
}

function fragmentOf(state) {
  const isOnlyTarget = [...state.keys()].every((name) => name === "at");
  return `#${isOnlyTarget ? encodeURIComponent(state.get("at") ?? "") : state}`;
}

function readControls() {
  const state = new URLSearchParams();
  if (!form) return state;
  const chosen = chips.filter((chip) => chip.checked).map((chip) => chip.value);
  if (chosen.length < chips.length) state.set("verdict", chosen.join(" "));
  for (const name of FIELDS) if (form.elements[name].value) state.set(name, form.elements[name].value);
  return state;
}

function setControls(state) {
  for (const chip of chips) chip.checked = state.get("verdict")?.split(" ").includes(chip.value) ?? true;
  for (const name of FIELDS) {
    const control = form.elements[name];
    control.value = state.get(name) ?? "";
    if (control.selectedIndex < 0) control.value = ""; // a link from another run
  }
}

/** Shows what the controls select. The count on a chip or link is what choosing it would list. */
function filter() {
  const [rule, operation, text, api] = FIELDS.map((name) => form.elements[name].value);
  const verdicts = chips.filter((chip) => chip.checked).map((chip) => chip.value);
  const words = text.toLowerCase().split(/\s+/);
  const byVerdict = new Map();
  const byOperation = new Map();
  let findings = 0;
  const isOfApi = ({ dataset }) => !api || dataset.api === undefined || dataset.api === api;
  for (const part of all("[data-api]:not(.group)")) part.hidden = !isOfApi(part);
  for (const link of all("a[data-choose]")) link.ariaCurrent = String(link.dataset.choose === api);
  for (const group of groups) {
    const isChosen = verdicts.includes(group.verdict);
    group.matching = group.cards.filter((card) => {
      const isOfRule = isOfApi(group.element) && (!rule || card.element.dataset.rule === rule);
      const missing = words.filter((word) => !group.text.includes(word) && !card.text.includes(word));
      let matches = 0;
      for (const row of card.rows) {
        const fits = isOfRule && missing.every((word) => row.text.includes(word));
        const isOfOperation = !operation || row.operations.includes(operation);
        if (fits && isOfOperation) add(byVerdict, group.verdict);
        if (fits && isChosen) for (const name of row.operations) add(byOperation, placeOf(row.element, name));
        row.element.hidden = !(fits && isOfOperation && isChosen);
        if (!row.element.hidden) matches++;
      }
      const share = matches && matches < card.rows.length ? `${number(matches)} of ${number(card.rows.length)}` : "";
      if (card.matches.textContent !== share) card.matches.textContent = share;
      for (const { element, text } of card.places) element.textContent = (matches && operation) || text;
      findings += matches;
      return matches;
    });
  }
  const causes = groups.reduce((sum, group) => sum + group.matching.length, 0);
  for (const group of groups) fold(group, causes <= SHORT_LIST);
  for (const chip of chips) chip.nextElementSibling.textContent = number(byVerdict.get(chip.value) ?? 0);
  for (const link of operationLinks) {
    link.textContent = `Show ${number(byOperation.get(placeOf(link)) ?? 0)}`;
  }
  const isFiltered = readControls().toString() !== "";
  section.classList.toggle("filtered", isFiltered);
  form.elements.clear.hidden = !isFiltered;
  form.querySelector("output").value = isFiltered ? `Showing ${number(findings)} of ${number(total)}` : "No filter";
  const choices = [...readControls()].map(([name, value]) => `${name}: ${value}`).join("; ");
  printedFilter.textContent = `Filtered by ${choices}. ${form.querySelector("output").value}.`;
  printedFilter.hidden = !isFiltered;
}

function fold(group, isShortList) {
  const fitsWhole = isShortList || group.isUnfolded || group.matching.length <= CARDS_OF_A_KIND + 1;
  const shown = new Set(fitsWhole ? group.matching : group.matching.slice(0, CARDS_OF_A_KIND));
  for (const card of group.cards) card.element.hidden = !shown.has(card);
  group.element.hidden = !shown.size;
  group.more.hidden = fitsWhole;
  group.more.textContent = `Show ${number(group.matching.length - shown.size)} more`;
}

function unfold(group) {
  group.isUnfolded = true;
  filter();
}

/** Brings the page into line with its URL. After Back, the browser knows where to scroll. */
function follow(isNewPlace) {
  const state = readFragment();
  const target = document.getElementById(state.get("at"));
  if (form) {
    setControls(state);
    filter();
  }
  for (const element of all(".linked")) element.classList.remove("linked");
  if (target) uncover(target);
  notice.hidden = Boolean(target) || !state.get("at");
  notice.textContent = notice.hidden ? "" : `This report has no ${state.get("at")}. It may be mended, or the link may be from another run.`;
  history.replaceState({ typedIn: null }, "");
  if (!isNewPlace) return;
  if (target) moveTo(target);
  else if (!notice.hidden) notice.scrollIntoView({ block: "center" });
  else if (readControls().toString()) section.scrollIntoView();
}

function uncover(target) {
  const group = groups.find(({ element }) => element.contains(target));
  if (group && (target === group.element || target.closest("[hidden]"))) unfold(group);
  if (group && target.closest("[hidden]")) {
    history.replaceState(null, "", fragmentOf(new URLSearchParams({ at: target.id })));
    setControls(new URLSearchParams());
    filter();
  }
  target.closest("details")?.setAttribute("open", "");
  target.classList.add("linked");
}

function moveTo(target) {
  const card = target.closest(".card");
  const leadsItsGroup = card && card === card.parentElement.querySelector(".card:not([hidden])");
  if (form) measureBar();
  (leadsItsGroup ? card.parentElement : (card ?? target)).scrollIntoView();
  if (target.matches("li")) target.scrollIntoView({ block: "nearest" });
  const stop = target.matches(".card") ? target.querySelector("summary") : target;
  if (stop === target) target.tabIndex = -1;
  stop.focus({ preventScroll: true });
}

function go(state) {
  if (fragmentOf(state) !== location.hash) history.pushState(null, "", fragmentOf(state));
  follow(true);
}

/** Results start right under the controls, which may be stuck far below the start of the list. */
function showResults() {
  const isAbove = section.getBoundingClientRect().top < 0;
  const isBelow = form.getBoundingClientRect().bottom > innerHeight - 100;
  if (isAbove || isBelow) section.scrollIntoView();
}

let keyedList = null;

function onInput(event) {
  const { name } = event.target;
  const typedIn = name === "text" || (event.target === keyedList && event.target.matches("select")) ? name : null;
  filter();
  notice.hidden = true;
  // One step of history for a search or a walk through a list, and not one for each key.
  const method = typedIn && history.state?.typedIn === typedIn ? "replaceState" : "pushState";
  history[method]({ typedIn }, "", fragmentOf(readControls()));
  showResults();
}

function barHeight() {
  return getComputedStyle(form).position === "sticky" ? form.offsetHeight : 0;
}

function measureBar() {
  section.style.setProperty("--bar-height", `${barHeight()}px`);
}

document.body.classList.add("scripted");
if (form) {
  form.hidden = false;
  new ResizeObserver(measureBar).observe(form);
  form.addEventListener("input", onInput);
  form.addEventListener("keydown", ({ target }) => (keyedList = target));
  form.addEventListener("pointerdown", () => (keyedList = null));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.elements.clear.addEventListener("click", (event) => {
    setControls(new URLSearchParams());
    form.elements.text.focus({ preventScroll: true }); // the button is about to go
    onInput(event);
  });
  for (const group of groups) {
    group.more.addEventListener("click", () => {
      const next = group.matching[CARDS_OF_A_KIND];
      unfold(group);
      next.element.querySelector("summary").focus();
    });
    // A browser takes what lies under the sticky bar to be in view.
    group.element.addEventListener("focusin", ({ target }) => {
      const covered = barHeight() - target.getBoundingClientRect().top;
      if (covered > 0 && target.matches(":focus-visible")) scrollBy(0, -covered - 8);
    });
  }
  addEventListener("beforeprint", () => {
    for (const group of groups) group.isUnfolded = true;
    filter();
  });
}
for (const button of all(".open-all")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const opens = button.textContent === "Open all";
    for (const group of all("details", button.parentElement.nextElementSibling)) group.open = opens;
    button.textContent = opens ? "Close all" : "Open all";
  });
}
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const state = readControls();
  if (link.dataset.operation) state.set("operation", link.dataset.operation);
  if (link.dataset.operation && FIELDS.includes("api")) state.set("api", apiOf(link));
  if (link.ariaCurrent === "true") state.delete("api");
  else if (link.dataset.choose) state.set("api", link.dataset.choose);
  state.set("at", link.getAttribute("href").slice(1));
  go(state);
});
// An entry of the history has a state once it was visited. A fragment that was just typed has none.
addEventListener("popstate", () => history.state && follow(false));
addEventListener("hashchange", () => history.state || follow(true));
const isFirstVisit = !history.state;
follow(false);
if (isFirstVisit) addEventListener("load", () => follow(true));
