import { configurationError } from '../errors.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/;

function addressFamily(address: string): 'ipv4' | 'ipv6' {
  return address.includes(':') ? 'ipv6' : 'ipv4';
}

function isInSubnet(host: string, subnet: string): boolean {
  // Loaded only here, since it is slow to load and few users need it.
  const { BlockList, isIP } = process.getBuiltinModule('node:net');
  const [network = '', bits] = subnet.split('/');
  const family = addressFamily(network);
  if (!isIP(host) || !isIP(network) || !(Number(bits) <= (family === 'ipv6' ? 128 : 32))) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(host, addressFamily(host));
}

/** Whether one entry of NO_PROXY covers a server, by kubectl's rules. */
function exempts(entry: string, host: string, port: string): boolean {
  if (entry === '*' || entry === host) return true;
  if (/\/\d+$/.test(entry)) return isInSubnet(host, entry);
  const [, name, onlyPort = port] = /^\[?(.+?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  if (!name || onlyPort !== port) return false;
  return name === host || host.endsWith(name.replace(/^(\*?\.)?/, '.'));
}

function environmentProxy(server: URL, environment: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string): string | undefined => environment[name] || environment[name.toLowerCase()];
  const isSecure = server.protocol === 'https:';
  const proxy = variable(isSecure ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  const host = server.hostname.replace(/^\[|\]$/g, '');
  if (!proxy || LOOPBACK.test(host)) return undefined;
  const port = server.port || (isSecure ? '443' : '80');
  const exemptions = (variable('NO_PROXY') ?? '').toLowerCase().split(',');
  return exemptions.some((entry) => exempts(entry.trim(), host, port)) ? undefined : proxy;
}

/** The kubeconfig's `proxy-url`, or else the proxy that the environment names for this server. */
export function proxyFor(
  server: URL,
  configured: string | undefined,
  environment: NodeJS.ProcessEnv,
): string | undefined {
  const proxy = configured || environmentProxy(server, environment);
  if (!proxy) return undefined;
  const url = URL.parse(proxy.includes('://') ? proxy : `http://${proxy}`);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url.href;
  throw configurationError(
    `the proxy for Kubernetes at ${server.origin} is not an http:// or https:// URL: correct ${configured ? 'proxy-url in the kubeconfig' : 'HTTPS_PROXY, or add the server to NO_PROXY'}`,
  );
}
