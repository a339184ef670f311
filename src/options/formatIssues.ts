import type { StandardSchemaV1 } from '@standard-schema/spec';

/** Says in one line why a value does not fit a schema. It names ten issues at most. */
export function formatIssues(issues: readonly StandardSchemaV1.Issue[]): string {
  return issues.slice(0, 10).map(formatIssue).join('; ');
}

function formatIssue({ message, path = [] }: StandardSchemaV1.Issue): string {
  const keys = path.map((part) => String(typeof part === 'object' ? part.key : part));
  return keys.length > 0 ? `${keys.join('.')}: ${message}` : message;
}
