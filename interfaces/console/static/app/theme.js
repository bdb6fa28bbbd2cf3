// Light or dark: as the system is, until someone chooses.

const CHOICE = "mnemolog.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  document.documentElement.dataset.theme =
    localStorage.getItem(CHOICE) ?? (systemIsDark.matches ? "dark" : "light");
  document.dispatchEvent(new Event("themechange"));
}

export function restoreTheme() {
  systemIsDark.addEventListener("change", apply);
  apply();
}

export function toggleTheme() {
  const wantsDark = document.documentElement.dataset.theme !== "dark";
  if (wantsDark === systemIsDark.matches) localStorage.removeItem(CHOICE);
  else localStorage.setItem(CHOICE, wantsDark ? "dark" : "light");
  apply();
}
