import type { KubernetesBed } from './kubernetes.ts';

/** Dresses nodes of the bed as those of GKE's node pools, until it is disposed of. */
export class PoolNodes {
  private readonly undoing: string[][] = [];

  constructor(private readonly bed: KubernetesBed) {}

  async names(): Promise<string[]> {
    return (await this.bed.kubectl('get', 'nodes', '--output', 'jsonpath={.items[*].metadata.name}')).split(' ');
  }

  /** @param accelerator The resource that it is tainted for. */
  async join(node: string, labels: Record<string, string>, accelerator?: string): Promise<void> {
    await this.change(
      ['label', 'node', node, ...Object.entries(labels).map((pair) => pair.join('='))],
      ['label', 'node', node, ...Object.keys(labels).map((key) => `${key}-`)],
    );
    if (accelerator)
      await this.change(
        ['taint', 'node', node, `${accelerator}=present:NoSchedule`],
        ['taint', 'node', node, `${accelerator}-`],
      );
  }

  async addTpus(node: string): Promise<void> {
    const having = (count: string | null) => {
      const amount = { 'google.com/tpu': count };
      return [
        'patch',
        'node',
        node,
        '--subresource=status',
        '--type=merge',
        '--patch',
        JSON.stringify({ status: { capacity: amount, allocatable: amount } }),
      ];
    };
    await this.change(having('4'), having(null));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const args of this.undoing.splice(0).reverse()) await this.bed.kubectl(...args);
  }

  private async change(args: string[], undo: string[]): Promise<void> {
    await this.bed.kubectl(...args);
    this.undoing.push(undo);
  }
}
