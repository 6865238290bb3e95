import type { Contribution } from '../../protocol/mpi.ts';

interface Round {
  arrived: Contribution[];
  complete: PromiseWithResolvers<string[]>;
}

/** Where the nodes of a step meet, when all their own ranks have reached a barrier. */
export class Barriers {
  private readonly rounds = new Map<string, Round[]>();

  gather(contribution: Contribution): Promise<string[]> {
    const { barrier, parties, nodeIndex } = contribution;
    const rounds = this.rounds.get(barrier) ?? [];
    this.rounds.set(barrier, rounds);
    // A barrier need not block, so a node may enter the next before the others have reached this one.
    let round = rounds.find(({ arrived }) => arrived.every((other) => other.nodeIndex !== nodeIndex));
    if (!round) {
      round = { arrived: [], complete: Promise.withResolvers() };
      rounds.push(round);
    }
    if (round.arrived.push(contribution) === parties) {
      rounds.shift();
      round.complete.resolve(round.arrived.sort((a, b) => a.nodeIndex - b.nodeIndex).map(({ data }) => data));
    }
    return round.complete.promise;
  }
}
