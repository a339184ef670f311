import type { Observable } from 'rxjs';
import { Monologue } from '../monologue/Monologue';
import { template } from '../runners/template';
import { awaited } from '../scope/body';
import { Agent, type CallOptions, optionsOf } from './Agent';
import { shape } from './lastFitting';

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

const schema = shape<PlanResult>('{"tickets": [{"id": "…", "title": "…", "description": "…"}]}', (reply) => {
  const tickets = ticketsOf(reply);
  return tickets && { tickets };
});

/** Reads the project, and turns requirements into tickets in the order in which to do them. */
export class PlannerAgent extends Agent {
  override readonly name: string = 'Planner';

  @Monologue()
  plan$(prd: string, call?: string | PlanOptions): Observable<PlanResult> {
    const { feedback, ...options } = optionsOf(call);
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

/** The tickets in a JSON value of the Planner's, if it is a plan. */
export function ticketsOf(reply: unknown): Ticket[] | undefined {
  const given = (reply as { tickets?: unknown } | undefined)?.tickets;
  const tickets = Array.isArray(given) ? given.map(ticketOf) : undefined;
  return tickets?.every((ticket) => ticket !== undefined) ? tickets : undefined;
}

function ticketOf(given: unknown): Ticket | undefined {
  const { id, title, description } = Object(given) as Record<string, unknown>;
  const hasId = typeof id === 'string' || typeof id === 'number';
  return hasId && typeof title === 'string' && typeof description === 'string'
    ? { id: String(id), title, description }
    : undefined;
}
