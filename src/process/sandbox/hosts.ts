// Which hosts a confined command may reach, and how it reaches those on this machine.
import { HOST } from '../../options/rules';
import { readOrEmpty } from '../paths';
import { tryRead } from '../tryRead';
import type { AgentProgram } from './agentPrograms';

const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])(?::(\d+))?$/;
const URL_IN_SETTINGS = /base_?url["']?\s*[=:]\s*["'](https?:[^"']+)/gi;

/** The hosts of a program's API: its usual ones, and those that the user has pointed it to. */
export function listApiHosts(
  { hosts, urlVariables, urlFiles }: AgentProgram,
  env: NodeJS.ProcessEnv,
): string[] {
  const variables = Object.entries(env).filter(([name]) => urlVariables.test(name));
  const texts = [...urlFiles.map(readOrEmpty), ...variables.map(([, value]) => value ?? '')];
  const urls = texts.flatMap((text) => [
    text,
    ...[...text.matchAll(URL_IN_SETTINGS)].map(([, url = '']) => url),
  ]);
  return [...hosts, ...urls.flatMap((url) => tryRead(() => toHost(new URL(url))) ?? []).filter(HOST.test)];
}

function toHost({ hostname, port, protocol }: URL): string {
  return `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
}

/**
 * Shell that lets a command reach the allowed hosts. All traffic must go through the library's proxy, which by default
 * is bypassed for private addresses. On Linux a command has a loopback of its own, where its tests can start servers.
 * There a relay stands in for each allowed port of this machine, and serves clients that know no proxy too.
 */
export function routeTo(hosts: readonly string[]): string[] {
  const local = hosts.map((host) => LOOPBACK.exec(host)).filter((match) => match !== null);
  const canRelay = process.platform === 'linux' && local.every(([, , port]) => Number(port) >= 1024);
  const bypassed = local.length === 0 || canRelay ? 'localhost,127.0.0.1,::1' : '';
  const ports = new Map(canRelay ? local.map(([, host, port]) => [Number(port), host as string]) : []);
  return [`export NO_PROXY=${bypassed} no_proxy=${bypassed}`, ...[...ports].flatMap(relay)];
}

function relay([port, host]: [number, string]): string[] {
  const listening = `:${port.toString(16).toUpperCase().padStart(4, '0')} 0*:0000 0A`;
  const proxy = `PROXY:localhost:'${host}':${port},proxyport="\${HTTP_PROXY##*:}",proxyauth="$(printf %b "\${login//%/\\\\x}")"`;
  return [
    'login=${HTTP_PROXY#http://} login=${login%@*}',
    `(socat TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,backlog=512 ${proxy} </dev/null &>/dev/null 3>&- 8>&- &)`,
    `for _ in {1..500}; do grep -q '${listening}' /proc/net/tcp && break; sleep 0.01; done`,
  ];
}
