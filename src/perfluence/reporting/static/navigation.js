// Moves to a section, and marks the one being read.

const sectionLinks = [...document.querySelectorAll("nav a")];
const sectionOf = (link) => document.getElementById(link.getAttribute("href").slice(1));

// Inside a notebook's frame, following "#section" would load the notebook's own address.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    sectionOf(link).focus({ preventScroll: true });
    sectionOf(link).scrollIntoView();
  });
}

function markSection() {
  const passed = sectionLinks.filter((link) => sectionOf(link).getBoundingClientRect().top < innerHeight / 3);
  const current = passed.at(-1) ?? sectionLinks[0];
  for (const link of sectionLinks) link.ariaCurrent = link === current ? "location" : null;
}

addEventListener("scroll", markSection, { passive: true });
markSection();
