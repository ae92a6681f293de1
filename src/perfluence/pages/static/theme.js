// Light or dark: the system's choice, until the reader presses the button. Paper is always light.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const themeButton = document.getElementById("theme");
const isDark = () => document.documentElement.dataset.theme === "dark";

function setDark(dark) {
  if (dark === isDark()) return;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  themeButton.setAttribute("aria-pressed", dark);
  document.dispatchEvent(new Event("themechange"));
}

setDark(systemIsDark.matches);
systemIsDark.addEventListener("change", () => setDark(systemIsDark.matches));
themeButton.addEventListener("click", () => setDark(!isDark()));
addEventListener("beforeprint", () => {
  const wasDark = isDark();
  setDark(false);
  addEventListener("afterprint", () => setDark(wasDark), { once: true });
});
