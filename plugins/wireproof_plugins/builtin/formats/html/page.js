"use strict";
const filters = document.getElementById("filters");
const more = document.getElementById("more");
const cards = [...document.querySelectorAll(".card")].map((card) => ({
  card,
  text: [...card.querySelectorAll("summary, dd, figcaption")].map((part) => part.textContent).join(" ").toLowerCase(),
}));
let operation = null;
let limit = 12; // so that the coverage map is never far down the page

function filter() {
  const choices = new FormData(filters);
  const kinds = choices.getAll("kind");
  const rule = choices.get("rule");
  const words = choices.get("text").toLowerCase().split(/\s+/);
  let matches = 0;
  for (const { card, text } of cards) {
    const fits =
      kinds.includes(card.dataset.kind) &&
      (!rule || card.dataset.rule === rule) &&
      (operation === null || card.dataset.operation === operation) &&
      words.every((word) => text.includes(word));
    card.hidden = !fits || ++matches > limit;
  }
  const line = document.getElementById("status");
  line.hidden = matches === cards.length && operation === null;
  line.querySelector("output").value = `${matches} of ${cards.length}` + (operation ? `, in ${operation}` : "");
  more.hidden = matches <= limit;
  more.textContent = `Show ${matches - limit} more`;
}

function unfold() {
  limit = Infinity;
  filter();
}

function showOnly(name) {
  operation = name;
  filters.reset();
  filter();
}

function openLinkedCard() {
  const card = document.querySelector(".card:target");
  if (!card) return;
  if (card.hidden) {
    showOnly(null);
    unfold();
  }
  card.open = true;
  card.scrollIntoView();
}

if (filters) {
  filters.hidden = false;
  filters.addEventListener("input", filter);
  filters.addEventListener("submit", (event) => event.preventDefault());
  document.getElementById("reset").addEventListener("click", () => showOnly(null));
  for (const link of document.querySelectorAll("a[data-operation]")) {
    link.addEventListener("click", () => showOnly(link.dataset.operation));
  }
  more.addEventListener("click", unfold);
  addEventListener("beforeprint", unfold);
  addEventListener("hashchange", openLinkedCard);
  addEventListener("load", () => {
    filter(); // a browser restores the form on reload
    openLinkedCard();
  });
}
