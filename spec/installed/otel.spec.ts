import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { exec, ROOT } from '../support/exec';
import { write } from '../support/folders';
import { installed, npm } from '../support/installed';

let project: string;
beforeAll(async () => void (project = await installed()), 300_000);

async function printed(name, program) {
  write(project, { [name]: program });
  const { stdout, ...exit } = await exec(process.execPath, [name], { cwd: project });
  expect(exit).toEqual({ status: 0, stderr: '' });
  return stdout.trim().split('\n');
}

describe('a default install', () => {
  it('has no OpenTelemetry, and says how to get it', async () => {
    expect(existsSync(join(project, 'node_modules/@opentelemetry'))).toBe(false);
    const program = `
      require('@openharness/sdk');
      const { otelSink } = require('@openharness/sdk/otel');
      try { otelSink(); } catch ({ message }) { console.log(message); }`;
    expect(await printed('bare.js', program)).toEqual([
      expect.stringMatching(/npm install @opentelemetry\/api@1\.9$/),
    ]);
  });
});

describe('with the OpenTelemetry SDK', () => {
  beforeAll(
    () =>
      npm(
        project,
        'install',
        '--prefer-offline',
        '@opentelemetry/api@1.9',
        '@opentelemetry/sdk-trace-node@2',
      ),
    300_000,
  );

  it('traces a run under the active span, and then its recording', async () => {
    const program = `
      import { check, CodingAgent, defineHarness, readRecording } from '@openharness/sdk';
      import { otelSink } from '@openharness/sdk/otel';
      import { fakeRunner, reply } from '@openharness/sdk/testing';
      import { trace } from '@opentelemetry/api';
      import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';

      const exporter = new InMemorySpanExporter();
      new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
      const harness = defineHarness({
        name: 'build',
        agents: { coder: CodingAgent },
        runner: fakeRunner({ Coder: reply('Done', { tools: [{ name: 'Edit' }] }) }),
        record: 'run.jsonl',
        run: ({ agents, task }) => task('T1', () => agents.coder.execute('Do it').then(() => check('true'))),
      }).create();
      await trace.getTracer('app').startActiveSpan('request', (span) =>
        harness.pipeTo(otelSink()).run().finally(() => span.end()));
      await readRecording('run.jsonl').pipe(otelSink()).forEach(() => {});

      const spans = exporter.getFinishedSpans();
      const nameOf = (id) => spans.find((span) => span.spanContext().spanId === id)?.name ?? 'nothing';
      for (const span of spans) console.log(span.name, 'in', nameOf(span.parentSpanContext?.spanId));`;
    const run = [
      'execute_tool Edit in invoke_agent Coder',
      'invoke_agent Coder in task T1',
      'check in task T1',
      'task T1 in invoke_workflow build',
    ];
    expect(await printed('traced.mjs', program)).toEqual([
      ...run,
      'invoke_workflow build in request',
      'request in nothing',
      ...run,
      'invoke_workflow build in nothing',
    ]);
  });

  it.each([['--module node16'], ['--module commonjs --moduleResolution node10 --ignoreDeprecations 6.0']])(
    'has types under %s',
    async (flags) => {
      write(project, {
        'typed.ts': `import type { Sink } from '@openharness/sdk';
        import { otelSink } from '@openharness/sdk/otel';
        import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
        export const sink: Sink = otelSink({ tracerProvider: new NodeTracerProvider() });
        otelSink({ tracer: 'mine' });`,
      });
      const types = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node', '--skipLibCheck'];
      const args = ['--noEmit', '--strict', ...types, ...flags.split(' '), 'typed.ts'];
      const { stdout } = await exec(join(ROOT, 'node_modules/.bin/tsc'), args, { cwd: project });
      expect(stdout).toMatch(/^typed.ts\(5,.*'Tracer.*\n$/);
    },
  );
});
