// Keeps the view in the address, as in #effects?metric=time&workload=read, for links, reloads and Back.

const RESTING_MILLISECONDS = 200;
// A notebook's frame has no address of its own.
const hasAddress = location.protocol !== "about:";
const selectors = SELECTORS.map((name) => document.getElementById(name)).filter(Boolean);
let resting;

function remember(how, section = sectionBeingRead()) {
  if (!hasAddress) return;
  clearTimeout(resting);
  const view = `${new URLSearchParams(selectors.map((selector) => [selector.id, selector.selectedOptions[0].textContent]))}`;
  history[how]({ top: section.getBoundingClientRect().top }, "", `#${section.id}${view && "?"}${view}`);
}

function restore() {
  clearTimeout(resting);
  const [, anchor, query] = /^#?([^?]*)\??(.*)$/.exec(location.hash);
  const view = new URLSearchParams(query);
  for (const selector of selectors) {
    const named = [...selector.options].findIndex((option) => option.textContent === view.get(selector.id));
    selector.selectedIndex = Math.max(0, named);
  }
  showSelected();
  const section = document.getElementById(anchor);
  if (!section) scrollTo(0, 0);
  else if (history.state) scrollBy(0, section.getBoundingClientRect().top - history.state.top);
  else section.scrollIntoView();
}

if (hasAddress) {
  history.scrollRestoration = "manual";
  for (const selector of selectors) selector.addEventListener("change", () => remember("pushState"));
  document.addEventListener("sectionchosen", ({ target }) => remember("pushState", target));
  addEventListener("scroll", () => {
    clearTimeout(resting);
    resting = setTimeout(remember, RESTING_MILLISECONDS, "replaceState");
  }, { passive: true });
  addEventListener("popstate", restore);
  // The what-if panel fills itself from the data, which moves the sections below it.
  restore();
  pageData.then(() => location.hash && requestAnimationFrame(restore));
}
