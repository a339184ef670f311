/** What a request asks for: a change to the project, an answer, or possibly either. */
export type Intent = 'write' | 'read' | 'ambiguous';

/** Tells what a request in plain words asks for, at once and with no model. When unsure, it is ambiguous. */
export function classifyIntent(text: string): Intent {
  const request = text.trim().toLowerCase();
  if (
    /^(add|build|create|implement|fix|debug|refactor|update|change|modify|delete|remove|migrate|optimize|write tests for|set up) /.test(
      request,
    )
  )
    return 'write';
  return /^(what|how) does /.test(request) ? 'read' : 'ambiguous';
}
