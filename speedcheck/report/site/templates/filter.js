// Filters and search. The URL is the only state: the form and the list are derived from it, so
// links, reload, Back and Forward all agree.
const form = document.querySelector("form#filters");
const results = document.querySelector("#results");
const articles = [...document.querySelectorAll("article")];
// A numbered statement, such as "Theorem 6.7", "thm-6.7" or "Eq. (4.4)", in lower case.
const REFERENCE_PATTERN = /([a-z]{2,})\.?[\s-]*\(?(\d+(?:\.\d+)*)\)?/g;
// Consecutive keystrokes in the search field share one history entry.
let isTyping = false;

// Return `text` in lower case, without accents, and with plain apostrophes and hyphens.
function normalizeText(text) {
  const unaccented = text.normalize("NFKD").replace(/\p{M}/gu, "");
  return unaccented.toLowerCase().replace(/[‘’]/g, "'").replace(/[–−]/g, "-");
}

// Split `text` into references to statements, such as "thm-6.7", and the remaining words.
function parseSearchText(text) {
  const statementTypes = Object.entries(JSON.parse(form.dataset.statementTypes));
  const references = [];
  const remainder = normalizeText(text).replace(REFERENCE_PATTERN, (match, word, number) => {
    const type = statementTypes.find(
      ([abbreviation, name]) => word === abbreviation || name.toLowerCase().startsWith(word),
    );
    if (!type) return match;
    references.push(`${type[0]}-${number}`);
    return " ";
  });
  const words = remainder.split(/[\s,"“”]+/).filter((word) => !/^[.:;]*$/.test(word));
  return { references, words };
}

function isSearchMatch(article, text) {
  const { references, words } = parseSearchText(text);
  const articleReferences = parseSearchText(article.dataset.names).references;
  const articleText = normalizeText(article.dataset.text);
  return (
    references.every((reference) => articleReferences.includes(reference)) &&
    words.every((word) => articleText.includes(word))
  );
}

function isFilterMatch(article, name, value) {
  if (name === "text") return isSearchMatch(article, value);
  return article.dataset[name].split(",").includes(value);
}

// Return the form's nonempty fields, as [name, value] pairs.
function getActiveFilters() {
  return [...new FormData(form)].filter(([, value]) => value);
}

function buildUrl(hash) {
  const url = new URL(location);
  url.search = new URLSearchParams(getActiveFilters());
  url.hash = hash;
  return url;
}

function updateList() {
  const filters = getActiveFilters();
  for (const article of articles) {
    article.hidden = !filters.every(([name, value]) => isFilterMatch(article, name, value));
  }
  for (const item of document.querySelectorAll("[data-target]")) {
    item.hidden = document.getElementById(item.dataset.target).hidden;
  }
  const visibleCount = articles.filter((article) => !article.hidden).length;
  form.querySelector("output").value = `${visibleCount} of ${articles.length}`;
  document.querySelector("#no-results").hidden = visibleCount > 0;
}

// Return the article that the URL's fragment names, if there is one.
function findLinkedArticle() {
  const fragment = location.hash.replaceAll("%3A", ":");
  return articles.find(
    (article) => article.querySelector(".permalink").hash.replaceAll("%3A", ":") === fragment,
  );
}

// Make the form and the list agree with the URL. A linked article overrides filters that hide it.
function loadStateFromUrl() {
  isTyping = false;
  const parameters = new URLSearchParams(location.search);
  for (const field of form.querySelectorAll("[name]")) {
    field.value = parameters.get(field.name) ?? "";
    if (field.selectedIndex === -1) field.value = "";
  }
  updateList();
  const linkedArticle = findLinkedArticle();
  if (linkedArticle?.hidden) {
    form.reset();
    updateList();
  }
  history.replaceState(null, "", buildUrl(location.hash));
  linkedArticle?.querySelector(".evidence")?.setAttribute("open", "");
  linkedArticle?.scrollIntoView();
}

// Apply a change in the form, and record it in the URL, which then links to no single article.
function saveStateToUrl(isKeystroke) {
  updateList();
  if (isKeystroke && isTyping) {
    history.replaceState(null, "", buildUrl(""));
  } else {
    history.pushState(null, "", buildUrl(""));
  }
  isTyping = isKeystroke;
  results.scrollIntoView();
}

// Scroll the focused element out from under the sticky filter bar.
function uncoverFocusedElement({ target }) {
  if (form.contains(target) || !target.matches(":focus-visible")) return;
  const overlap = form.getBoundingClientRect().bottom - target.getBoundingClientRect().top;
  if (overlap > 0) scrollBy(0, -overlap - 8);
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", ({ target }) => saveStateToUrl(target.name === "text"));
  form.addEventListener("submit", (event) => event.preventDefault());
  document.querySelector("#no-results button").addEventListener("click", () => {
    form.reset();
    saveStateToUrl(false);
  });
  results.addEventListener("focusin", uncoverFocusedElement);
  // Following a link to a fragment fires popstate too.
  addEventListener("popstate", loadStateFromUrl);
  loadStateFromUrl();
}
