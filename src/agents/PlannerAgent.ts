import type { Observable } from 'rxjs';
import { Monologue } from '../monologue/Monologue';
import { template } from '../runners/template';
import { awaited } from '../scope/body';
import { Agent, type CallOptions, toCallOptions } from './Agent';
import { defineSchema } from './parseReply';

export interface Ticket {
  id: string;
  title: string;
  description: string;
}

export interface PlanOptions extends CallOptions {
  /** Why the last plan was not accepted. */
  feedback?: string;
}

export interface PlanResult {
  tickets: Ticket[];
}

const systemPrompt = template(__dirname, 'planner-system');
const prompt = template(__dirname, 'planner');

const EXPECTED = '{"tickets": [{"id": "…", "title": "…", "description": "…"}]}';
const schema = defineSchema(EXPECTED, parsePlan);

/** Reads the project, and turns requirements into tickets in the order in which to do them. */
export class PlannerAgent extends Agent {
  override readonly name: string = 'Planner';

  @Monologue()
  plan$(prd: string, call?: string | PlanOptions): Observable<PlanResult> {
    const { feedback, ...options } = toCallOptions(call);
    return this.ask$(prompt({ prd, feedback }), {
      ...options,
      access: 'read',
      schema,
      systemPrompt: systemPrompt(),
      input: prd,
    });
  }

  plan(prd: string, call?: string | PlanOptions): Promise<PlanResult> {
    return awaited(this.plan$(prd, call));
  }

  /** `plan`, under the name that `wrapAgent` calls. */
  execute(prd: string, call?: string | PlanOptions): Promise<PlanResult> {
    return this.plan(prd, call);
  }
}

export function parsePlan(reply: unknown): PlanResult | undefined {
  const given = (reply as { tickets?: unknown } | undefined)?.tickets;
  const tickets = Array.isArray(given) ? given.map(parseTicket) : undefined;
  return tickets?.every((ticket) => ticket !== undefined) ? { tickets } : undefined;
}

function parseTicket(given: unknown): Ticket | undefined {
  const { id, title, description } = Object(given) as Record<string, unknown>;
  const hasId = typeof id === 'string' || typeof id === 'number';
  if (!hasId || typeof title !== 'string' || typeof description !== 'string') return undefined;
  return { id: String(id), title, description };
}
