"use strict";
const filters = document.getElementById("filters");
const cards = [...document.querySelectorAll(".card")].map((card) => ({
  card,
  text: [...card.querySelectorAll("summary, dd, figcaption")].map((part) => part.textContent).join(" ").toLowerCase(),
}));
let operation = null;

function filter() {
  const choices = new FormData(filters);
  const kinds = choices.getAll("kind");
  const rule = choices.get("rule");
  const words = choices.get("text").toLowerCase().split(/\s+/);
  for (const { card, text } of cards) {
    card.hidden = !(
      kinds.includes(card.dataset.kind) &&
      (!rule || card.dataset.rule === rule) &&
      (operation === null || card.dataset.operation === operation) &&
      words.every((word) => text.includes(word))
    );
  }
  const shown = cards.filter(({ card }) => !card.hidden).length;
  const line = document.getElementById("status");
  line.hidden = shown === cards.length && operation === null;
  line.querySelector("output").value = `Showing ${shown} of ${cards.length}` + (operation ? `, in ${operation}` : "");
}

function showOnly(name) {
  operation = name;
  filters.reset();
  filter();
}

function openLinkedCard() {
  const card = document.querySelector(".card:target");
  if (!card) return;
  if (card.hidden) showOnly(null);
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
  addEventListener("hashchange", openLinkedCard);
  addEventListener("load", () => {
    filter(); // a browser restores the form on reload
    openLinkedCard();
  });
}
