import { type AgentUplink, type Report, readOwnersAgent } from '../../protocol/agent-api.ts';
import type { Handlers } from '../../protocol/channel.ts';
import type { Controller } from '../controller.ts';
import { type Principal, requireThat } from '../principal.ts';
import type { AgentChannel } from '../runs.ts';
import { checked } from './checked.ts';
import { AGENT_SCHEMAS } from './schemas/agents.ts';

/** A local cluster's agents are its users' processes. Any other's are in pods, and named after them. */
function mayServeAs(name: string, { user, pods, hasOwnAgents }: Principal, controller: Controller): boolean {
  if (hasOwnAgents) return readOwnersAgent(name).uid === user.uid;
  if (pods === undefined) return controller.site.config.type === 'local';
  return name.startsWith(`${pods}-`) && /^\d+$/.test(name.slice(pods.length + 1));
}

/** What an agent may ask on one connection. It speaks only for the runs that it leads. */
export function agentCalls(
  controller: Controller,
  principal: Principal,
  channel: () => AgentChannel,
): Handlers<AgentUplink> {
  const { runs, queue } = controller;
  let name: string | undefined;
  const isItsOwn = (report: Report): boolean => {
    const lead = queue.index.get((report.kind === 'step' ? report.step : report.run).jobId)?.job.nodes[0];
    return lead !== undefined && (lead.agent ?? lead.machine) === name;
  };
  return checked<AgentUplink>(AGENT_SCHEMAS, {
    hello: (hello) => {
      requireThat(mayServeAs(hello.name, principal, controller));
      name = hello.name;
      runs.greet(channel(), { ...hello, reports: hello.reports.filter(isItsOwn) });
      controller.requestPass();
    },
    report: ({ reports }) => {
      requireThat(name !== undefined);
      runs.record(reports.filter(isItsOwn));
    },
  });
}
