import { Store } from './store.ts';

const THEME_KEY = 'sluice-theme';
const system = matchMedia('(prefers-color-scheme: dark)');

function wanted(): string {
  return localStorage.getItem(THEME_KEY) ?? (system.matches ? 'dark' : 'light');
}

export const theme = new Store('');

function apply(): void {
  document.documentElement.dataset.theme = wanted();
  theme.set(wanted());
}

apply();
system.addEventListener('change', apply);

/** Choosing the system's theme goes back to following the system. */
export function toggleTheme(): void {
  const next = theme.value === 'dark' ? 'light' : 'dark';
  if ((next === 'dark') === system.matches) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, next);
  apply();
}
