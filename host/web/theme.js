// Applies the light or dark theme. This is a classic script, not a module, so that it runs before the first paint.
{
  const system = matchMedia("(prefers-color-scheme: dark)");
  const themes = ["auto", "light", "dark"];
  const getSelectedTheme = () => localStorage.getItem("paddock.theme") ?? "auto";
  const applyTheme = () => {
    const systemTheme = system.matches ? "dark" : "light";
    document.documentElement.dataset.theme = getSelectedTheme() === "auto" ? systemTheme : getSelectedTheme();
    const button = document.getElementById("theme");
    if (button) button.textContent = `Theme: ${getSelectedTheme()}`;
    dispatchEvent(new Event("themechange"));
  };
  applyTheme();
  system.addEventListener("change", applyTheme);
  addEventListener("DOMContentLoaded", () => {
    document.getElementById("theme").addEventListener("click", () => {
      localStorage.setItem("paddock.theme", themes[(themes.indexOf(getSelectedTheme()) + 1) % themes.length]);
      applyTheme();
    });
    applyTheme();
  });
}
