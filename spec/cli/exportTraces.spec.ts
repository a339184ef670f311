import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { exec, ROOT } from '../support/exec';
import { folder, write } from '../support/folders';
import { HANG_ONCE, unattended } from '../support/unattended';

const closers = [];
afterEach(() => closers.splice(0).forEach((close) => close()));

/** A project whose runs export to a collector on loopback. */
async function traced(
  variables = {},
  { answer = (response) => response.end(), coder = undefined, reviewer = undefined } = {},
) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await text(request) });
    answer(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  closers.push(close);
  const project = unattended('- [ ] T1 one\n', { coder, reviewer });
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  Object.assign(project.env, { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, ...variables });
  const batches = () => requests.flatMap(({ body }) => JSON.parse(body).resourceSpans);
  const spans = () => batches().flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans));
  return { ...project, requests, batches, spans, close };
}

const JSON_PROTOCOL = { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };
const RUN_SPAN = 'invoke_workflow coding-workflow';
const valuesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue]));

it('exports the trace of a failed run as the variables say', async () => {
  const [traceId, parentSpanId] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];
  const variables = {
    ...JSON_PROTOCOL,
    OTEL_EXPORTER_OTLP_HEADERS: 'x-team=night',
    OTEL_SERVICE_NAME: 'nightly',
    OTEL_RESOURCE_ATTRIBUTES: 'repo=shop',
    TRACEPARENT: `00-${traceId}-${parentSpanId}-01`,
  };
  const { run, requests, batches, spans } = await traced(variables, { reviewer: `echo '{"passed":false}'` });
  const { status, stderr } = await run('--otel', '--retries', '0');
  expect([status, stderr]).toEqual([1, expect.not.stringContaining('Traces')]);
  for (const request of requests)
    expect(request).toMatchObject({ url: '/v1/traces', headers: { 'x-team': 'night' } });
  expect(valuesOf(batches()[0].resource)).toMatchObject({ 'service.name': 'nightly', repo: 'shop' });
  expect(spans().map(({ name }) => name)).toEqual(expect.arrayContaining(['task T1', 'invoke_agent Coder']));
  expect(spans().find(({ name }) => name === RUN_SPAN)).toMatchObject({
    traceId,
    parentSpanId,
    status: { code: 2 },
  });
});

it('flushes after Ctrl-C', async () => {
  const { runUntilWaiting, spans } = await traced(JSON_PROTOCOL, { coder: HANG_ONCE });
  const { child, ended } = await runUntilWaiting('--otel');
  child.kill('SIGINT');
  expect((await ended).status).toBe(130);
  expect(valuesOf(spans().find(({ name }) => name === RUN_SPAN))['openharness.outcome']).toBe('cancelled');
});

it.each([{ OTEL_SDK_DISABLED: 'true' }, { OTEL_TRACES_EXPORTER: 'none' }])(
  'sends nothing with %j',
  async (off) => {
    const { run, requests } = await traced(off);
    expect([(await run('--otel')).status, requests]).toEqual([0, []]);
  },
);

it.each([{ OTEL_EXPORTER_OTLP_PROTOCOL: 'udp' }, { OTEL_TRACES_EXPORTER: 'zipkin' }])(
  'refuses %j',
  async (bad) => {
    const { run, calls } = await traced(bad);
    expect(await run('--otel')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(Object.keys(bad)[0]),
    });
    expect(calls()).toEqual([]);
  },
);

it.each([
  ['is dead', undefined],
  ['never answers', () => undefined],
  [
    'never ends its answer',
    (response) => {
      const drip = setInterval(() => response.write(' '), 20);
      response.on('close', () => clearInterval(drip));
    },
  ],
])('ends, and says so once, if the collector %s', async (_, answer) => {
  const variables = { OTEL_EXPORTER_OTLP_TIMEOUT: '300', OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '2' };
  const { run, close } = await traced(variables, { answer });
  if (!answer) close();
  const { status, stderr } = await run('--otel');
  expect([status, stderr]).toEqual([0, expect.stringMatching(/^Traces could not be exported.*\n$/)]);
});

it('when installed globally, says what to install, and then finds it in the project', async () => {
  const global = folder();
  for (const name of ['dist', 'package.json'])
    cpSync(join(ROOT, name), join(global, name), { recursive: true });
  const link = (dir, names) => {
    mkdirSync(join(dir, 'node_modules'));
    for (const name of names) symlinkSync(join(ROOT, 'node_modules', name), join(dir, 'node_modules', name));
  };
  link(
    global,
    readdirSync(join(ROOT, 'node_modules')).filter((name) => name !== '@opentelemetry'),
  );
  const { dir, env, requests } = await traced();
  const args = [join(global, 'dist/cli/main.js'), 'run', 'tasks.md', '--agent', 'script', '--otel'];

  const refused = await exec(process.execPath, args, { cwd: dir, env });
  expect(refused).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(/Run: npm install @opentelemetry\/api@.*exporter-trace-otlp-proto@/),
  });
  const runs = join(dir, '.harness/runs');
  expect(readdirSync(runs).filter((id) => existsSync(join(runs, id, 'run.json')))).toEqual([]);

  write(dir, { '.gitignore': 'node_modules\n' });
  link(dir, ['@opentelemetry']);
  expect((await exec(process.execPath, args, { cwd: dir, env })).status).toBe(0);
  expect(requests.at(-1)).toMatchObject({
    headers: { 'content-type': 'application/x-protobuf' },
    body: expect.stringContaining(RUN_SPAN),
  });
});
