// Moves to a section, and marks the one being read.

const sectionLinks = [...document.querySelectorAll("nav a")];
const sectionOf = (link) => document.getElementById(link.getAttribute("href").slice(1));

// Inside a notebook's frame, following "#section" would load the notebook's own address.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    sectionOf(link).focus({ preventScroll: true });
    sectionOf(link).scrollIntoView();
    sectionOf(link).dispatchEvent(new Event("sectionchosen", { bubbles: true }));
  });
}

function sectionBeingRead() {
  const sections = sectionLinks.map(sectionOf);
  return sections.findLast((section) => section.getBoundingClientRect().top < innerHeight / 3) ?? sections[0];
}

function markSection() {
  const current = sectionBeingRead();
  for (const link of sectionLinks) link.ariaCurrent = sectionOf(link) === current ? "location" : null;
}

addEventListener("scroll", markSection, { passive: true });
markSection();
