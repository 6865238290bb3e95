import { render } from 'preact';
import { keepSecret } from './api.ts';
import { App } from './app.tsx';
import { followLinks } from './router.ts';

keepSecret();
addEventListener('hashchange', keepSecret);
followLinks();
render(<App />, document.body);
