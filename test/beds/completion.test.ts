import { describe } from 'bun:test';
import { testCompletionIn } from '../support/completion.ts';

describe('zsh', () => {
  testCompletionIn(['zsh', '--no-rcs'], 'bindkey -e; autoload compinit; compinit -u; eval "$(sluice completion zsh)"');
});

describe('zsh, with the script saved on fpath', () => {
  const save = 'mkdir functions; sluice completion zsh >functions/_sluice; fpath+=$PWD/functions';
  testCompletionIn(['zsh', '--no-rcs'], `bindkey -e; ${save}; autoload compinit; compinit -u`);
});

describe('fish', () => {
  testCompletionIn(['fish', '--no-config'], 'sluice completion fish | source');
});
