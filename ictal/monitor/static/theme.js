// Light or dark: the system's choice, until the button with the id "theme" is used. Runs before the first paint.

{
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const stored = () => {
    try {
      return localStorage.getItem("theme");
    } catch {
      return null; // The browser keeps nothing for sites.
    }
  };
  const apply = (theme = stored() ?? (system.matches ? "dark" : "light")) => {
    root.dataset.theme = theme;
    const button = document.querySelector("#theme");
    if (button) button.textContent = theme === "dark" ? "Light" : "Dark";
    dispatchEvent(new Event("theme"));
  };
  apply();
  system.onchange = () => apply();
  addEventListener("storage", ({ key }) => key === "theme" && apply());
  addEventListener("DOMContentLoaded", () => apply());
  addEventListener("click", ({ target }) => {
    if (target.id !== "theme") return;
    apply(root.dataset.theme === "dark" ? "light" : "dark");
    localStorage.setItem("theme", root.dataset.theme);
  });
}
